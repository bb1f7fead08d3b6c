#include "relievo/nn/training.h"

#include <algorithm>
#include <cmath>

namespace relievo {

Network CreateRandomNetwork(std::span<const int> channel_counts,
                            const std::function<double()>& sample_random) {
  Network network;
  for (size_t i = 1; i < channel_counts.size(); ++i) {
    ConvolutionLayer& layer =
        network.emplace_back(ConvolutionLayer{channel_counts[i - 1], channel_counts[i]});
    layer.weights.resize(layer.output_channel_count * layer.row_size());
    for (float& weight : layer.weights)
      weight = static_cast<float>(sample_random() * std::sqrt(2.0 / layer.row_size()));
  }
  return network;
}

Network CreateZeroNetwork(Network network) {
  for (ConvolutionLayer& layer : network) std::ranges::fill(layer.weights, 0);
  return network;
}

void AdamOptimizer::UpdateWeights(std::span<const Network> gradients, float learning_rate,
                                  float weight_decay, Network& network) {
  if (step_count_++ == 0) first_moments_ = second_moments_ = CreateZeroNetwork(network);
  // beta1 = 0.9 and beta2 = 0.99. Only the second moment is bias-corrected.
  learning_rate *= static_cast<float>(std::sqrt(1 - std::pow(0.99, step_count_)));
  for (size_t layer_index = 0; layer_index < network.size(); ++layer_index) {
    for (size_t i = 0; i < network[layer_index].weights.size(); ++i) {
      float gradient = 0;
      for (const Network& sample_gradient : gradients)
        gradient += sample_gradient[layer_index].weights[i];
      float& first_moment = first_moments_[layer_index].weights[i];
      float& second_moment = second_moments_[layer_index].weights[i];
      first_moment += 0.1F * (gradient - first_moment);
      second_moment += 0.01F * (gradient * gradient - second_moment);
      network[layer_index].weights[i] -=
          learning_rate * (first_moment / (std::sqrt(second_moment) + 1e-6F) +
                           weight_decay * network[layer_index].weights[i]);
    }
  }
}

}  // namespace relievo

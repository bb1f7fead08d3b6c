#include "relievo/nn/stereo_decision_network.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>
#include <utility>

#include "relievo/core/error.h"
#include "relievo/nn/stereo_descriptor.h"

namespace relievo {
namespace {

// Removes a weight matrix and its biases from the front of `bytes`. Returns one row per output,
// which ends with the bias.
std::vector<float> ReadLayerWeights(int input_count, int output_count,
                                    std::span<const std::byte>& bytes) {
  static_assert(std::endian::native == std::endian::little);
  std::vector<float> weights(output_count * (input_count + 1));
  if (bytes.size() < weights.size() * sizeof(float))
    throw Error("the weights of the accurate stereo cost are truncated");
  const auto read_floats = [&](int index, int count) {
    std::memcpy(&weights[index], bytes.data(), count * sizeof(float));
    bytes = bytes.subspan(count * sizeof(float));
  };
  for (int i = 0; i < output_count; ++i) read_floats(i * (input_count + 1), input_count);
  for (int i = 0; i < output_count; ++i) read_floats(i * (input_count + 1) + input_count, 1);
  return weights;
}

}  // namespace

DecisionNetwork ParseStereoDecisionNetwork(std::span<const std::byte> bytes) {
  constexpr int kConvolutionCount = 5, kChannelCount = 48, kTermCount = 64, kHiddenCount = 32;
  Network convolutions;
  for (int i = 0; i < kConvolutionCount; ++i) {
    const int input_count = i == 0 ? kStereoInputChannelCount : kChannelCount;
    convolutions.push_back(
        {input_count, kChannelCount, ReadLayerWeights(9 * input_count, kChannelCount, bytes)});
  }
  const auto read_dense_layer = [&](int input_count, int output_count) {
    return DenseLayer{input_count, output_count,
                      ReadLayerWeights(input_count, output_count, bytes)};
  };
  const DenseLayer first_layer = read_dense_layer(2 * kChannelCount, kTermCount);
  DecisionNetwork network{
      .layers = {read_dense_layer(kTermCount, kHiddenCount), read_dense_layer(kHiddenCount, 1)}};
  if (!bytes.empty())
    throw Error("the weights of the accurate stereo cost have {} trailing bytes", bytes.size());

  // Descriptors have unit norm, so the norm of a weight vector bounds its term. Each term is scaled
  // to 8 bits by that bound. ReLU commutes with the scale, so the next layer's weights invert it.
  Image<float> left_weights(kChannelCount, kTermCount), right_weights(kChannelCount, kTermCount);
  DenseLayer& second_layer = network.layers[0];
  for (int term = 0; term < kTermCount; ++term) {
    const float* left_row = &first_layer.weights[term * first_layer.row_size()];
    const float* right_row = left_row + kChannelCount;
    const auto compute_norm = [](const float* row) {
      return std::sqrt(std::inner_product(row, row + kChannelCount, row, 0.0F));
    };
    const float bound = std::max({compute_norm(left_row), compute_norm(right_row), 1e-6F});
    for (int i = 0; i < kChannelCount; ++i) {
      left_weights(i, term) = left_row[i] / bound;
      right_weights(i, term) = right_row[i] / bound;
    }
    const float quantization_step = bound / kDescriptorNorm;
    network.biases.push_back(right_row[kChannelCount] / quantization_step);
    for (int output = 0; output < kHiddenCount; ++output)
      second_layer.weights[output * second_layer.row_size() + term] *= quantization_step;
  }
  const auto make_term_function = [&](const Image<float>& projection) {
    return [convolutions, projection](const GrayImage& image) {
      return ComputeQuantizedOutputs(convolutions, projection, image);
    };
  };
  network.compute_left_terms = make_term_function(left_weights);
  network.compute_right_terms = make_term_function(right_weights);
  return network;
}

const DecisionNetwork& GetStereoDecisionNetwork() {
  static constexpr unsigned char kWeights[] = {
#embed "../weights/accurate_cost.bin"
  };
  static const DecisionNetwork network =
      ParseStereoDecisionNetwork(std::as_bytes(std::span(kWeights)));
  return network;
}

}  // namespace relievo

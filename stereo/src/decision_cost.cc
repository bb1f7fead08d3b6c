#include "stereo/src/decision_cost.h"

#include <algorithm>
#include <cmath>

#include "stereo/src/perceptron.h"

namespace relievo {

uint8_t ConvertLogOddsToCost(float log_odds) {
  // The sigmoid bounds the costs of occlusions. Its parameters are chosen on the training pairs.
  constexpr float kCostRange = 24;
  constexpr float kCenterLogOdds = 0;
  constexpr float kLogOddsScale = 3;
  static_assert(kCostRange <= kMaxCost);
  const float value = (log_odds - kCenterLogOdds) / kLogOddsScale;
  return static_cast<uint8_t>(kCostRange / 2 * (1 - value / std::sqrt(1 + value * value)) + 0.5F);
}

void ComputeDecisionCosts(const DecisionNetwork& network, const DenseDescriptors& reference_terms,
                          const DenseDescriptors& source_terms, int x, int y, int source_x,
                          TileCosts costs) {
  std::array<ActivationRow, kMaxPerceptronWidth> activations;
  for (int row = 0; row < kTileSize; ++row) {
    for (size_t channel = 0; channel < network.biases.size(); ++channel) {
      const int8_t* __restrict reference_values = reference_terms[channel].At(x, y + row);
      const int8_t* __restrict source_values = source_terms[channel].At(source_x, y + row);
      const float bias = network.biases[channel];
      for (int i = 0; i < kTileSize; ++i) {
        activations[channel][i] =
            std::max(0.0F, static_cast<float>(reference_values[i] + source_values[i]) + bias);
      }
    }
    std::ranges::transform(EvaluatePerceptron(network.layers, activations.data()),
                           costs.data + row * costs.row_stride, ConvertLogOddsToCost);
  }
}

}  // namespace relievo

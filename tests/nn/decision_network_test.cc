#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <vector>

#include "relievo/nn/stereo_decision_network.h"
#include "relievo/nn/stereo_descriptor.h"
#include "relievo/synth/random.h"
#include "stereo/src/decision_cost.h"
#include "tests/support/stereo_pair.h"

namespace relievo {
namespace {

// MC-CNN-acrt with random weights, evaluated in scalar code without quantization.
class ReferenceDecisionNetwork {
 public:
  using Values = std::vector<float>;

  ReferenceDecisionNetwork() {
    SeededRandom random(3);
    for (const auto& [input_count, output_count] : kLayerShapes) {
      offsets_.push_back(weights_.size());
      // The larger first dense layer spreads the log-odds over the range of the costs.
      const double stddev = input_count == 96 ? 2 : std::sqrt(2.0 / input_count);
      for (int i = 0; i < (input_count + 1) * output_count; ++i)
        weights_.push_back(static_cast<float>(stddev * random.SampleNormal()));
    }
  }

  std::span<const std::byte> bytes() const { return std::as_bytes(std::span(weights_)); }

  Image<Values> ComputeDescriptors(const GrayImage& image) const {
    const Tensor input = ComputeStereoInput(image, -5, -5, image.width() + 10, image.height() + 10);
    Image<Values> features(image.width() + 10, image.height() + 10);
    for (int i = 0; i < input.width(); ++i) features[i] = {input(i, 0), input(i, 1)};
    for (int layer = 0; layer < 5; ++layer) {
      Image<Values> outputs(features.width() - 2, features.height() - 2);
      for (int y = 0; y < outputs.height(); ++y) {
        for (int x = 0; x < outputs.width(); ++x) {
          Values window(kLayerShapes[layer].first);
          for (int i = 0; i < std::ssize(window); ++i)
            window[i] = features(x + i % 3, y + i / 3 % 3)[i / 9];
          outputs(x, y) = ApplyLayer(layer, window);
        }
      }
      features = std::move(outputs);
    }
    for (Values& values : features) {
      const float norm =
          std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0F));
      for (float& value : values) value /= norm;
    }
    return features;
  }

  float ComputeLogOdds(Values left, const Values& right) const {
    left.append_range(right);
    return ApplyLayer(7, ApplyLayer(6, ApplyLayer(5, left)))[0];
  }

 private:
  static constexpr std::pair<int, int> kLayerShapes[] = {{18, 48},  {432, 48}, {432, 48}, {432, 48},
                                                         {432, 48}, {96, 64},  {64, 32},  {32, 1}};

  Values ApplyLayer(int layer, const Values& inputs) const {
    const auto [input_count, output_count] = kLayerShapes[layer];
    const float* weights = &weights_[offsets_[layer]];
    Values outputs(output_count);
    for (int i = 0; i < output_count; ++i) {
      outputs[i] = std::inner_product(inputs.begin(), inputs.end(), weights + i * input_count,
                                      weights[output_count * input_count + i]);
      if (layer != 4 && layer != 7) outputs[i] = std::max(0.0F, outputs[i]);
    }
    return outputs;
  }

  Values weights_;
  std::vector<size_t> offsets_;
};

TEST(DecisionNetwork, CostsMatchScalarReferenceInBothViews) {
  constexpr int kWidth = 45, kHeight = 7;
  constexpr std::array kLabels = {-40, -3, 0, 6, 37};
  const ReferenceDecisionNetwork reference;
  const DecisionNetwork network = ParseStereoDecisionNetwork(reference.bytes());
  const GrayImage left = MakeRandomTexture(kWidth, kHeight, 1),
                  right = MakeRandomTexture(kWidth, kHeight, 2);
  const auto left_descriptors = reference.ComputeDescriptors(left);
  const auto right_descriptors = reference.ComputeDescriptors(right);
  const RectifiedCosts costs(left, right, CostKind::kLearnedAccurate, {}, &network);
  std::vector<int> expected_costs;
  for (const StereoSide side : {StereoSide::kLeft, StereoSide::kRight}) {
    for (const int tile_x : {0, kTileSize}) {
      Image<uint8_t> actual(kLabels.size() * kTileSize, kTileSize);
      costs.GetCostSource(side).ComputeCosts(tile_x, 0, kLabels, {actual.begin(), actual.width()});
      for (int y = 0; y < kHeight; ++y) {
        for (int i = 0; i < actual.width(); ++i) {
          const int x = tile_x + i % kTileSize, label = kLabels[i / kTileSize];
          if (x >= kWidth) continue;
          const int left_x = side == StereoSide::kLeft ? x : x + label, right_x = left_x - label;
          if (!left.Contains(left_x, y) || !right.Contains(right_x, y)) {
            ASSERT_EQ(actual(i, y), kOutOfViewDecisionCost);
            continue;
          }
          expected_costs.push_back(ConvertLogOddsToCost(reference.ComputeLogOdds(
              left_descriptors(left_x, y), right_descriptors(right_x, y))));
          // The tolerance allows for the 8-bit terms.
          ASSERT_NEAR(actual(i, y), expected_costs.back(), 2) << x << ", " << y << ", " << label;
        }
      }
    }
  }
  EXPECT_GT(std::ranges::max(expected_costs) - std::ranges::min(expected_costs), 15);
}

TEST(DecisionNetwork, RejectsWeightsOfAnotherSize) {
  std::vector<std::byte> bytes(std::from_range, ReferenceDecisionNetwork().bytes());
  bytes.resize(bytes.size() + 4);
  EXPECT_THAT(GetErrorMessage([&] { ParseStereoDecisionNetwork(bytes); }),
              testing::HasSubstr("4 trailing bytes"));
  bytes.resize(bytes.size() - 5);
  EXPECT_THAT(GetErrorMessage([&] { ParseStereoDecisionNetwork(bytes); }),
              testing::HasSubstr("truncated"));
}

TEST(DecisionNetwork, RecoversTwoPlanesWithTheShippedWeights) {
  const StereoPair pair = MakeTwoPlanePair(160, 96, 4, 10);
  PairOptions options{.max_disparity = 40, .cost = CostKind::kLearnedAccurate};
  EXPECT_THAT(GetErrorMessage([&] { MatchPair(pair.left, pair.right, options); }),
              testing::HasSubstr("decision_network"));
  options.decision_network = &GetStereoDecisionNetwork();
  EXPECT_LT(pair.ComputeBadPixelRatio(options), 0.03);
}

}  // namespace
}  // namespace relievo

#include <Eigen/Core>
#include <cmath>
#include <vector>

#include "relievo/stereo/census.h"
#include "relievo/stereo/descriptor_cost.h"
#include "relievo/stereo/rectified_costs.h"
#include "relievo/stereo/window_cost.h"
#include "tests/support/support.h"

namespace relievo {
namespace {

// A scalar implementation of the cost of `reference`(x, y) against `source`(source_x, y).
double ComputeExpectedCost(CostKind kind, const GrayImage& reference, const GrayImage& source,
                           int x, int source_x, int y) {
  if (source_x < 0 || source_x >= reference.width()) return kOutOfViewCost;
  if (kind == CostKind::kCensus) {
    const auto compute_census_bit = [y](const GrayImage& image, int column, size_t tap) {
      const double neighbor_sum = image.AtClamped(column - 1, y) + image.AtClamped(column + 1, y) +
                                  image.AtClamped(column, y - 1) + image.AtClamped(column, y + 1);
      const double threshold =
          image(column, y) / 2 + neighbor_sum / 8 + (tap % 2 == 0 ? kCensusMargin : -kCensusMargin);
      return image.AtClamped(column + kCensusTaps[tap][0], y + kCensusTaps[tap][1]) < threshold;
    };
    double cost = 0;
    for (size_t tap = 0; tap < kCensusTaps.size(); ++tap) {
      cost += compute_census_bit(reference, x, tap) != compute_census_bit(source, source_x, tap)
                  ? 2
                  : 0;
    }
    return cost;
  }
  Eigen::Array<double, 25, 1> reference_window, source_window;
  for (int i = 0; i < 25; ++i) {
    reference_window[i] = reference.AtClamped(x + i % 5 - 2, y + i / 5 - 2);
    source_window[i] = source.AtClamped(source_x + i % 5 - 2, y + i / 5 - 2);
  }
  if (kind == CostKind::kSad) {
    return std::min<double>(kMaxCost,
                            kDifferenceGain * (reference_window - source_window).abs().mean());
  }
  if (kind == CostKind::kSsd) {
    return std::min<double>(
        kMaxCost, kDifferenceGain * std::sqrt((reference_window - source_window).square().mean()));
  }
  reference_window -= reference_window.mean();
  source_window -= source_window.mean();
  constexpr double kNoiseVariance = TileCorrelator::kNoiseVariance;
  const double correlation = (reference_window * source_window).mean() /
                             std::sqrt((reference_window.square().mean() + kNoiseVariance) *
                                       (source_window.square().mean() + kNoiseVariance));
  return kMaxCost * (1 - std::max(0.0, correlation));
}

void ExpectViewCostsMatchScalar(const CostSource& cost_source, CostKind kind,
                                const GrayImage& reference, const GrayImage& source,
                                int disparity_sign) {
  const std::vector<int> labels = {-90, -40, -3, 0, 1, 2, 33, 69, 200};
  Image<uint8_t> costs(static_cast<int>(labels.size()) * kTileSize, kTileSize);
  for (int tile_x = 0; tile_x < reference.width(); tile_x += kTileSize) {
    cost_source.ComputeCosts(tile_x, kTileSize, labels, {costs.begin(), costs.width()});
    for (int y = kTileSize; y < reference.height(); ++y) {
      for (int x = tile_x; x < std::min(reference.width(), tile_x + kTileSize); ++x) {
        for (int i = 0; i < std::ssize(labels); ++i) {
          ASSERT_NEAR(
              costs(i * kTileSize + x - tile_x, y - kTileSize),
              ComputeExpectedCost(kind, reference, source, x, x + disparity_sign * labels[i], y),
              0.52)
              << "at " << x << ", " << y << ", label " << labels[i];
        }
      }
    }
  }
}

// Checks both reference sides on every SIMD target.
void ExpectCostsMatchScalar(CostKind kind) {
  const GrayImage left = MakeRandomTexture(70, 41, 1);
  GrayImage right = MakeRandomTexture(70, 41, 2);
  for (size_t i = 0; i + 2 < right.size(); ++i) {
    right[i] = std::round(right[i] / 8 + left[i + 2] * 7 / 8);
  }
  ForEachSimdTarget([&] {
    const RectifiedCosts costs(left, right, kind);
    ExpectViewCostsMatchScalar(costs.GetCostSource(StereoSide::kLeft), kind, left, right, -1);
    ExpectViewCostsMatchScalar(costs.GetCostSource(StereoSide::kRight), kind, right, left, 1);
  });
}

TEST(RectifiedCosts, MatchesScalarNcc) { ExpectCostsMatchScalar(CostKind::kNcc); }
TEST(RectifiedCosts, MatchesScalarCensus) { ExpectCostsMatchScalar(CostKind::kCensus); }
TEST(RectifiedCosts, MatchesScalarSad) { ExpectCostsMatchScalar(CostKind::kSad); }
TEST(RectifiedCosts, MatchesScalarSsd) { ExpectCostsMatchScalar(CostKind::kSsd); }

TEST(DescriptorCosts, MatchesScalarCosineDistance) {
  // 2D unit vectors whose angle varies across the image.
  DenseDescriptors planes(2, PaddedImage<int8_t>::CreateFilled(64, 32, kDescriptorMarginPx, 0));
  const auto get_angle_rad = [](int x, int y) { return 0.002 * x * x + 0.1 * y; };
  for (int i = 0; i < 64 * 32; ++i) {
    *planes[0].At(i % 64, i / 64) =
        static_cast<int8_t>(std::lround(kDescriptorNorm * std::cos(get_angle_rad(i % 64, i / 64))));
    *planes[1].At(i % 64, i / 64) =
        static_cast<int8_t>(std::lround(kDescriptorNorm * std::sin(get_angle_rad(i % 64, i / 64))));
  }
  ForEachSimdTarget([&] {
    Image<uint8_t> costs(kTileSize, kTileSize);
    ComputeDescriptorCosts(planes, planes, 0, 0, 19, {costs.begin(), kTileSize});
    for (int i = 0; i < kTileSize * kTileSize; ++i) {
      const double cosine =
          std::cos(get_angle_rad(i % kTileSize + 19, 0) - get_angle_rad(i % kTileSize, 0));
      ASSERT_NEAR(costs[i], std::min<double>(kMaxCost, kDescriptorGain * (1 - cosine)) - 0.5, 1.3);
    }
  });
}

TEST(TileCorrelator, PropagatesNanOnlyToContainingWindows) {
  const GrayImage reference = MakeRandomTexture(kPaddedTileSize, kPaddedTileSize, 1);
  GrayImage source = TransformImage(reference, [](float intensity) { return intensity / 2 + 30; });
  source(12, 20) = NAN;
  ForEachSimdTarget([&] {
    TileCorrelator::Scores scores{};
    TileCorrelator({reference.begin(), kPaddedTileSize})
        .ComputeCorrelations({source.begin(), kPaddedTileSize}, scores);
    for (int i = 0; i < std::ssize(scores); ++i) {
      const bool has_nan_pixel =
          std::abs(i % kTileSize - 10) <= 2 && std::abs(i / kTileSize - 18) <= 2;
      ASSERT_EQ(std::isnan(scores[i]), has_nan_pixel);
      ASSERT_TRUE(has_nan_pixel || std::abs(scores[i] - 1) < 0.01);
    }
  });
}

}  // namespace
}  // namespace relievo

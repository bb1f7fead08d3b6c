#include "relievo/mvs/depth.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "relievo/core/hash.h"
#include "tests/support/geometry.h"
#include "tests/support/support.h"

namespace relievo {
namespace {

constexpr int kDepthWidth = 320;
constexpr int kDepthHeight = 240;
const Eigen::Vector3d kLookAtPoint(0, 0, 0.6);

SyntheticScene MakeTexturedRoom() {
  return SyntheticScene({.seed = 3, .textureless_fraction = 0, .is_indoor = true});
}

struct DepthMetrics {
  double accuracy;      // Fraction of valid pixels with a relative depth error below 1%.
  double completeness;  // Fraction of all pixels with a valid depth.
};

// Renders a reference view at `reference_center` and matches it against `source_poses`.
DepthMetrics EvaluateDepth(const Eigen::Vector3d& reference_center,
                           const std::vector<Pose>& source_poses) {
  const SyntheticScene scene = MakeTexturedRoom();
  const RenderedView reference =
      RenderView(scene, LookAt(reference_center, kLookAtPoint), kDepthWidth, kDepthHeight);
  std::vector<GrayView> sources;
  sources.reserve(source_poses.size());
  for (const Pose& pose : source_poses) {
    sources.push_back(RenderView(scene, pose, kDepthWidth, kDepthHeight).gray_view);
  }
  const Image<float> depth = EstimateDepth(reference.gray_view, sources, {0.15F, 0.6F}).depth;
  const double valid_fraction = ComputePixelFraction(kDepthWidth, kDepthHeight, 0,
                                                     [&](int x, int y) { return depth(x, y) > 0; });
  const double accurate_fraction = ComputePixelFraction(
      kDepthWidth, kDepthHeight, 0,
      [&](int x, int y) { return std::abs(depth(x, y) / reference.depth(x, y) - 1) < 0.01; });
  return {accurate_fraction / valid_fraction, valid_fraction};
}

TEST(EstimateDepth, HandlesGroundAtGrazingAngle) {
  const DepthMetrics metrics = EvaluateDepth(
      {0, -6, 1.2}, {LookAt({-1, -6, 1.2}, kLookAtPoint), LookAt({1, -6, 1.2}, kLookAtPoint)});
  EXPECT_GT(metrics.accuracy, 0.85);
  EXPECT_GT(metrics.completeness, 0.8);
}

TEST(EstimateDepth, HandlesVerticalBaselineWithRoll) {
  const Pose roll{Eigen::Quaterniond(Eigen::AngleAxisd(2.8, Eigen::Vector3d::UnitZ()))};
  const DepthMetrics metrics = EvaluateDepth({0, -6, 2}, {roll * LookAt({0, -6, 3}, kLookAtPoint)});
  EXPECT_GT(metrics.accuracy, 0.85);
  EXPECT_GT(metrics.completeness, 0.6);
}

TEST(EstimateDepth, HandlesForwardMotion) {
  const DepthMetrics metrics = EvaluateDepth({0, -5, 2}, {LookAt({0, -6.2, 2.2}, kLookAtPoint)});
  EXPECT_GT(metrics.accuracy, 0.5);
  EXPECT_GT(metrics.completeness, 0.6);
}

TEST(EstimateDepth, ReducesErrorByRefiningHalfResolutionSweep) {
  const SyntheticScene scene = MakeTexturedRoom();
  const auto compute_median_error = [&](int width, const DepthOptions& options) {
    const auto render_view = [&](double camera_x) {
      return RenderView(scene, LookAt({camera_x, -6, 2}, kLookAtPoint), width, width * 3 / 4);
    };
    const RenderedView reference = render_view(0);
    const std::array sources = {render_view(-1).gray_view, render_view(1).gray_view};
    Image<float> errors = EstimateDepth(reference.gray_view, sources, {0.15F, 0.6F}, options).depth;
    for (size_t i = 0; i < errors.size(); ++i)
      errors[i] = std::abs(errors[i] / reference.depth[i] - 1);
    std::ranges::sort(errors);
    return errors[errors.size() / 2];
  };
  EXPECT_LT(compute_median_error(2 * kDepthWidth, {.should_sweep_half_resolution = true}),
            0.7 * compute_median_error(kDepthWidth, {}));
}

TEST(EstimateDepth, ReturnsCoarserLevels) {
  const SyntheticScene scene = MakeTexturedRoom();
  const auto render_view = [&](double camera_x, int level) {
    return RenderView(scene, LookAt({camera_x, -6, 2}, kLookAtPoint), kDepthWidth >> level,
                      kDepthHeight >> level);
  };
  const std::array sources = {render_view(-1, 0).gray_view, render_view(1, 0).gray_view};
  const DepthMap depth_map = EstimateDepth(render_view(0, 0).gray_view, sources, {0.15F, 0.6F});
  ASSERT_GE(depth_map.coarser_levels.size(), 2U);
  for (const int level : {1, 2}) {
    const Image<float>& actual = depth_map.coarser_levels[level - 1].depth;
    const Image<float> expected = render_view(0, level).depth;
    ASSERT_EQ(actual.size(), expected.size());
    // The bound of 1% at full resolution, scaled by the size of a pixel.
    const auto is_accurate = [&](int x, int y) {
      return std::abs(actual(x, y) / expected(x, y) - 1) < 0.01 * (1 << level);
    };
    EXPECT_GT(ComputePixelFraction(actual.width(), actual.height(), 0, is_accurate), 0.7) << level;
  }
}

TEST(EstimateDepth, KeepsSmallRaisedObject) {
  // A roof of 40 px, whose disparity exceeds that of the ground by 30 px.
  constexpr int kWidthPx = 640, kHeightPx = 160, kRoofLeftPx = 300, kRoofTopPx = 60,
                kRoofSizePx = 40;
  constexpr int kGroundDisparityPx = 120, kRoofDisparityPx = 150;
  constexpr float kFocalLengthPx = 600;
  const auto compute_texture = [](int x, int y) {
    float intensity = 0;
    for (int shift = 0; shift < 5; ++shift)
      intensity += static_cast<float>(
          HashUint32(HashUint32((x + 1000) >> shift) + (y >> shift) * 5 + shift) % 32);
    return intensity;
  };
  const auto render_view = [&](int camera_x) {
    GrayView gray_view{
        {{kWidthPx, kHeightPx, kFocalLengthPx, kFocalLengthPx, kWidthPx / 2.0, kHeightPx / 2.0},
         {.translation = {-1.0 * camera_x, 0, 0}}},
        {kWidthPx, kHeightPx}};
    Cpu::ForEachPixel(kWidthPx, kHeightPx, [&](int x, int y) {
      const int roof_x = x + camera_x * kRoofDisparityPx - kRoofLeftPx, roof_y = y - kRoofTopPx;
      const bool is_roof = std::min(roof_x, roof_y) >= 0 && std::max(roof_x, roof_y) < kRoofSizePx;
      gray_view.image(x, y) = is_roof ? 60 + compute_texture(roof_x, roof_y)
                                      : compute_texture(x + camera_x * kGroundDisparityPx, y);
    });
    return gray_view;
  };
  const std::array sources = {render_view(-1), render_view(1)};
  const Image<float> depth = EstimateDepth(render_view(0), sources, {0.2F, 0.6F}).depth;
  const auto is_accurate = [&](int x, int y) {
    return std::abs(depth(kRoofLeftPx + x, kRoofTopPx + y) * kRoofDisparityPx / kFocalLengthPx -
                    1) < 0.01;
  };
  EXPECT_GT(ComputePixelFraction(kRoofSizePx, kRoofSizePx, 0, is_accurate), 0.8);
}

TEST(EstimateDepth, ReturnsNoDepthWithoutBaselineOrOverlap) {
  const Pose zero_baseline = LookAt({0, -6, 2}, {1, 0, 0});
  const Pose no_overlap = LookAt({0, -7, 2}, {0, -20, 2});
  EXPECT_EQ(EvaluateDepth({0, -6, 2}, {zero_baseline, no_overlap}).completeness, 0);
}

TEST(ClearMaskedPixels, ClearsOnlyWhereMaskIsZero) {
  DepthMap depth_map{{2, 1, 5}, {2, 1, 200}};
  depth_map.coarser_levels.push_back({{1, 1, 5}, {1, 1, 200}});
  Image<uint8_t> mask(2, 1, 255);
  mask(1, 0) = 0;
  ClearMaskedPixels(mask, depth_map);
  EXPECT_EQ(depth_map.depth(0, 0), 5);
  EXPECT_EQ(depth_map.confidence(0, 0), 200);
  EXPECT_EQ(depth_map.depth(1, 0), 0);
  EXPECT_EQ(depth_map.confidence(1, 0), 0);
  EXPECT_EQ(depth_map.coarser_levels[0].depth(0, 0), 0);
}

}  // namespace
}  // namespace relievo

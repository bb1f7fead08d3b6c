#include <algorithm>
#include <cmath>
#include <numbers>

#include "relievo/core/resample.h"
#include "relievo/synth/town.h"
#include "relievo/synth/trajectory.h"
#include "tests/support/support.h"

namespace relievo {
namespace {

Rendering RenderCourtyard(const SceneAdditions& additions, uint32_t exposure_seed = 0) {
  return SyntheticScene({.object_count = 0, .additions = additions})
      .Render({CameraModel::kPinhole, 80, 60, {70, 70, 40, 30}}, LookAt({0, -7, 1}, {0, 0, 1}),
              {.noise_stddev = 0, .seed = exposure_seed});
}

double ComputeGradientEnergy(const ColorImage& color_image) {
  const GrayImage image = ToGray(color_image);
  double energy = 0;
  for (int y = 1; y < image.height(); ++y) {
    for (int x = 1; x < image.width(); ++x)
      energy +=
          std::pow(image(x, y) - image(x - 1, y), 2) + std::pow(image(x, y) - image(x, y - 1), 2);
  }
  return energy;
}

TEST(SceneAdditions, OnlyWindMovesCrownsBetweenExposures) {
  SceneAdditions additions{.tree_site_count = 1};
  const Image<float> rest_depth = RenderCourtyard(additions, 1).depth;
  EXPECT_TRUE(RenderCourtyard(additions, 2).depth == rest_depth);
  additions.wind_amplitude_m = 0.05;
  const Image<float> depth = RenderCourtyard(additions, 1).depth;
  EXPECT_FALSE(depth == rest_depth);
  EXPECT_FALSE(depth == RenderCourtyard(additions, 2).depth);
}

TEST(SceneAdditions, BlurSmoothsImageButNotDepth) {
  const Rendering sharp = RenderCourtyard({});
  for (const SceneAdditions& additions :
       {SceneAdditions{.motion_blur_px = 6}, SceneAdditions{.defocus_blur_px = 4}}) {
    const Rendering blurred = RenderCourtyard(additions);
    EXPECT_LT(ComputeGradientEnergy(blurred.color_image),
              0.7 * ComputeGradientEnergy(sharp.color_image));
    EXPECT_TRUE(blurred.depth == sharp.depth);
  }
}

TEST(SceneAdditions, RailingsAreSilhouettesAgainstOpenSky) {
  const auto count_surface_pixels_above_horizon = [](const SceneAdditions& additions) {
    const Image<float> depth = RenderCourtyard(additions).depth;
    return std::count_if(depth.begin(), depth.Row(30), [](float value) { return value > 0; });
  };
  EXPECT_EQ(count_surface_pixels_above_horizon({.has_open_sky = true}), 0);
  EXPECT_GT(count_surface_pixels_above_horizon({.railing_count = 6, .has_open_sky = true}), 10);
}

TEST(SceneAdditions, StockpileVolumeMatchesConeOnInclinedPlane) {
  for (uint32_t seed = 0; seed < 5; ++seed) {
    const Town town(seed, 150, {.stockpile_count = 1, .ground_slope_deg = 3.0 * seed});
    const Town::Stockpile& cone = town.stockpiles.at(0);
    const auto get_ground_height = [&](double x, double y) {
      return town.GetGroundHeight(cone.center + Eigen::Vector2d(x, y));
    };
    const double ground_slope = std::hypot(get_ground_height(1, 0) - get_ground_height(0, 0),
                                           get_ground_height(0, 1) - get_ground_height(0, 0));
    const double expected_m3 = std::numbers::pi / 3 * cone.slope *
                               std::pow(cone.crest_height_m - get_ground_height(0, 0), 3) /
                               std::pow(cone.slope * cone.slope - ground_slope * ground_slope, 1.5);
    // The tolerance covers the curvature of the ground.
    EXPECT_NEAR(town.ComputeVolume(cone), expected_m3, 0.06 * expected_m3) << "seed " << seed;
  }
}

TEST(SceneAdditions, RenderedStockpilesAndCrownsMatchTown) {
  const SceneAdditions additions{.tree_site_count = 2, .stockpile_count = 2, .ground_slope_deg = 8};
  const Town town(3, 83, additions);
  const SyntheticScene scene({.seed = 3, .town_size_m = 83, .additions = additions});
  const Eigen::Vector3d down(0, 0, -1), height(0, 0, 99);
  ASSERT_EQ(town.stockpiles.size(), 2);
  for (const Town::Stockpile& stockpile : town.stockpiles) {
    for (const Eigen::Vector2d& toe : town.ComputeFootprint(stockpile)) {
      const Eigen::Vector2d position = (toe + stockpile.center) / 2;
      const Eigen::Vector3d point(position.x(), position.y(), town.GetTerrainHeight(position));
      ASSERT_NEAR(scene.CastRay(point + height, down).value_or(0), height.z(), 0.02);
      ASSERT_FALSE(scene.HitsCrown(point + height, down));
    }
  }
  ASSERT_GE(town.trees.size(), 4);
  for (const Town::Tree& tree : town.trees)
    EXPECT_TRUE(scene.HitsCrown(tree.center + height, down));
}

TEST(SceneAdditions, RejectsStockpilesThatDoNotFit) {
  EXPECT_THAT(GetErrorMessage([] { const Town town(0, 40, {.stockpile_count = 30}); }),
              testing::HasSubstr("no free area for a stockpile"));
}

}  // namespace
}  // namespace relievo

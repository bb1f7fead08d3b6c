#include "relievo/mvs/textureless_planes.h"

#include <array>
#include <cmath>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "relievo/synth/random.h"
#include "tests/mvs/slanted_plane_scene.h"
#include "tests/support/support.h"

namespace relievo {
namespace {

using RegionPredicate = std::function<bool(float x, float y)>;

// Returns a scene that is a textured plane outside `is_in_region`, and has `region_intensity`
// inside it.
SlantedPlaneScene MakeRegionScene(const RegionPredicate& is_in_region,
                                  const SlantedPlaneScene::IntensityFunction& region_intensity,
                                  float surround_intensity = 60) {
  return SlantedPlaneScene([=](float x, float y, float camera_x) {
    const float reference_x = x + camera_x * SlantedPlaneScene::ComputeDisparityPx(y);
    return is_in_region(reference_x, y)
               ? region_intensity(x, y, camera_x)
               : surround_intensity + 12 * SlantedPlaneScene::ComputeTexture(reference_x, y);
  });
}

// Returns the depth map of the plane at pyramid `level`, without the pixels of `is_in_hole`.
DepthMap MakePlaneDepthMap(int level, const RegionPredicate& is_in_hole) {
  const int width = SlantedPlaneScene::kWidth >> level;
  const int height = SlantedPlaneScene::kHeight >> level;
  DepthMap depth_map{{width, height, 0}, {width, height, 0}, {width, height, {}}};
  const auto to_finest_level = [&](int coordinate) {
    return std::ldexp(static_cast<float>(coordinate) + 0.5F, level) - 0.5F;
  };
  Cpu::ForEachPixel(width, height, [&](int x, int y) {
    if (is_in_hole(to_finest_level(x), to_finest_level(y))) return;
    depth_map.depth(x, y) = SlantedPlaneScene::kFocalLengthPx /
                            SlantedPlaneScene::ComputeDisparityPx(to_finest_level(y));
    depth_map.confidence(x, y) = 255;
  });
  return depth_map;
}

bool IsNowhere(float /*x*/, float /*y*/) { return false; }

// Returns the fraction of the region in which `depth_map`, of pyramid `level`, has the plane's
// depth.
double ComputePlaneFraction(const DepthMap& depth_map, int level,
                            const RegionPredicate& is_in_region) {
  const Image<float> expected = MakePlaneDepthMap(level, IsNowhere).depth;
  const Image<float> surround = MakePlaneDepthMap(level, is_in_region).depth;
  const auto is_region_pixel = [&](int x, int y) { return surround(x, y) == 0; };
  const auto is_on_plane = [&](int x, int y) {
    return is_region_pixel(x, y) && std::abs(depth_map.depth(x, y) / expected(x, y) - 1) < 0.01;
  };
  return ComputePixelFraction(expected.width(), expected.height(), 0, is_on_plane) /
         ComputePixelFraction(expected.width(), expected.height(), 0, is_region_pixel);
}

// Returns the fraction of the region to which `FillTexturelessPlanes` assigns the plane's depth.
double ComputeFilledFraction(const SlantedPlaneScene& scene, const RegionPredicate& is_in_region) {
  DepthMap depth_map = MakePlaneDepthMap(0, is_in_region);
  FillTexturelessPlanes(scene, 0, std::array{1, 2}, depth_map);
  return ComputePlaneFraction(depth_map, 0, is_in_region);
}

double ComputeFilledFraction(const RegionPredicate& is_in_region,
                             const SlantedPlaneScene::IntensityFunction& region_intensity,
                             float surround_intensity = 60) {
  return ComputeFilledFraction(MakeRegionScene(is_in_region, region_intensity, surround_intensity),
                               is_in_region);
}

bool IsInEnclosedRegion(float x, float y) {
  return std::abs(x - 120) < 50 && std::abs(y - 110) < 30;
}

// A T-shaped region that touches the top, left and right image borders.
bool IsInBorderRegion(float x, float y) { return y < 30 || (std::abs(x - 120) < 70 && y < 70); }

float ComputeLowContrastShading(float x, float y) {
  return 180 + SlantedPlaneScene::ComputeTexture(x / 2.5F, y / 2.5F);
}

TEST(FillTexturelessPlanes, FillsEnclosedRegion) {
  EXPECT_EQ(ComputeFilledFraction(IsInEnclosedRegion, [](float, float, float) { return 180; }), 1);
}

TEST(FillTexturelessPlanes, FillsBorderRegionWithShadingOnPlane) {
  const auto compute_intensity = [](float x, float y, float camera_x) {
    return ComputeLowContrastShading(x + camera_x * SlantedPlaneScene::ComputeDisparityPx(y), y);
  };
  EXPECT_EQ(ComputeFilledFraction(IsInBorderRegion, compute_intensity), 1);
}

TEST(FillTexturelessPlanes, SkipsBorderRegionWithShadingAtInfinity) {
  const auto compute_intensity = [](float x, float y, float) {
    return ComputeLowContrastShading(x, y);
  };
  EXPECT_EQ(ComputeFilledFraction(IsInBorderRegion, compute_intensity), 0);
}

TEST(FillTexturelessPlanes, SkipsBorderRegionWithShadingParallelToBaseline) {
  const auto compute_intensity = [](float, float y, float) {
    return ComputeLowContrastShading(0, y);
  };
  EXPECT_EQ(ComputeFilledFraction(IsInBorderRegion, compute_intensity), 0);
}

// The rows above y = 70, without two textured islands at y = 12.
bool IsInMarkedRegion(float x, float y) {
  return y < 70 && !(std::abs(y - 12) < 4 && std::abs(std::abs(x - 120) - 72) < 4);
}

TEST(FillTexturelessPlanes, FillsBorderRegionBetweenItsMarks) {
  const auto compute_intensity = [](float, float, float) { return 180; };
  // The trapezoid between the marks and the boundary covers 0.7 of the region.
  EXPECT_THAT(ComputeFilledFraction(IsInMarkedRegion, compute_intensity, 175),
              testing::AllOf(testing::Gt(0.6), testing::Lt(0.9)));
}

TEST(FillTexturelessPlanes, SkipsBorderRegionWithDarkObjectsInFrontOfIt) {
  EXPECT_EQ(ComputeFilledFraction(IsInMarkedRegion, [](float, float, float) { return 180; }), 0);
}

bool IsAboveSkyline(float /*x*/, float y) { return y < 70; }

TEST(FillTexturelessPlanes, SkipsBorderRegionWhoseMarksHaveNoContrast) {
  const auto compute_intensity = [](float, float, float) { return 180; };
  EXPECT_EQ(
      ComputeFilledFraction(MakeRegionScene(IsAboveSkyline, compute_intensity), IsInMarkedRegion),
      0);
}

TEST(FillTexturelessPlanes, SkipsBorderRegionWhoseMarksAreSensorDust) {
  const auto compute_intensity = [](float x, float y, float) {
    return IsInMarkedRegion(x, y) ? 180 : 160;
  };
  EXPECT_EQ(
      ComputeFilledFraction(MakeRegionScene(IsAboveSkyline, compute_intensity), IsInMarkedRegion),
      0);
}

TEST(FillTexturelessPlanes, SkipsEnclosedRegionWithSkyColor) {
  const auto is_sky = [](float x, float y) { return IsInEnclosedRegion(x, y) || y < 30; };
  EXPECT_EQ(ComputeFilledFraction(is_sky, [](float, float, float) { return 180; }), 0);
}

TEST(FillTexturelessPlanes, SkipsSaturatedEnclosedRegion) {
  EXPECT_EQ(ComputeFilledFraction(IsInEnclosedRegion, [](float, float, float) { return 255; }), 0);
}

// The rows above the skyline, and an opening below it.
bool IsInSkyOrOpening(float x, float y) {
  return y < 64 || (std::abs(x - 127.5F) < 32 && std::abs(y - 111.5F) < 16);
}

// The finest level has no depth in `is_in_hole`, and the three coarser levels have the plane's
// depth everywhere. Returns the fraction of the region that retains it at each coarser level.
std::vector<double> ComputeRetainedFractions(
    const RegionPredicate& is_in_region,
    const SlantedPlaneScene::IntensityFunction& region_intensity,
    const RegionPredicate& is_in_hole) {
  DepthMap depth_map = MakePlaneDepthMap(0, is_in_hole);
  for (const int level : {1, 2, 3})
    depth_map.coarser_levels.push_back(MakePlaneDepthMap(level, IsNowhere));
  FillTexturelessPlanes(MakeRegionScene(is_in_region, region_intensity), 0, std::array{1, 2},
                        depth_map);
  std::vector<double> fractions;
  for (const int level : {1, 2, 3})
    fractions.push_back(
        ComputePlaneFraction(depth_map.coarser_levels[level - 1], level, is_in_region));
  return fractions;
}

TEST(FillTexturelessPlanes, RemovesCoarseDepthsFromBackground) {
  SeededRandom random(1);
  const std::map<std::string, SlantedPlaneScene::IntensityFunction> backgrounds = {
      {"white", [](float, float, float) { return 255; }},
      {"black", [](float, float, float) { return 0; }},
      {"gradient", [](float x, float y, float) { return 150 + 0.03F * x + 0.1F * y; }},
      {"noise",
       [&](float, float, float) { return static_cast<float>(random.SampleInt(177, 183)); }},
      {"overcast", [](float x, float y, float) { return ComputeLowContrastShading(x, y); }}};
  for (const auto& [name, compute_intensity] : backgrounds) {
    EXPECT_THAT(ComputeRetainedFractions(IsInSkyOrOpening, compute_intensity, IsInSkyOrOpening),
                testing::Each(0))
        << name;
  }
}

TEST(FillTexturelessPlanes, RemovesIsolatedFineDepthsFromBackground) {
  const auto is_speckle = [](float x, float y) {
    return std::abs(x - 120) < 8 && std::abs(y - 24) < 8;
  };
  DepthMap depth_map = MakePlaneDepthMap(
      0, [&](float x, float y) { return IsAboveSkyline(x, y) && !is_speckle(x, y); });
  depth_map.coarser_levels.push_back(MakePlaneDepthMap(1, IsNowhere));
  FillTexturelessPlanes(MakeRegionScene(IsAboveSkyline, [](float, float, float) { return 180; }), 0,
                        std::array{1, 2}, depth_map);
  EXPECT_EQ(ComputePlaneFraction(depth_map, 0, IsAboveSkyline), 0);
  EXPECT_EQ(ComputePlaneFraction(depth_map, 0, std::not_fn(IsAboveSkyline)), 1);
}

TEST(FillTexturelessPlanes, KeepsCoarseDepthsThatShadingConfirms) {
  const auto compute_intensity = [](float x, float y, float camera_x) {
    return ComputeLowContrastShading(x + camera_x * SlantedPlaneScene::ComputeDisparityPx(y), y);
  };
  EXPECT_THAT(ComputeRetainedFractions(IsAboveSkyline, compute_intensity, IsAboveSkyline),
              testing::Each(testing::Gt(0.9)));
}

TEST(FillTexturelessPlanes, KeepsCoarseDepthsOfEnclosedOrMatchedRegion) {
  const auto compute_intensity = [](float, float, float) { return 180; };
  EXPECT_THAT(ComputeRetainedFractions(IsInEnclosedRegion, compute_intensity, IsInEnclosedRegion),
              testing::Each(1));
  const auto is_in_hole = [](float x, float y) { return IsAboveSkyline(x, y) && x < 120; };
  EXPECT_THAT(ComputeRetainedFractions(IsAboveSkyline, compute_intensity, is_in_hole),
              testing::Each(1));
}

}  // namespace
}  // namespace relievo

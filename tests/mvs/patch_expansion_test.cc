#include "mvs/internal/patch_expansion.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "mvs/src/corners.h"
#include "tests/mvs/slanted_plane_scene.h"
#include "tests/support/support.h"

namespace relievo {
namespace {

// Expands two seeds on a textured plane: an inlier at (120, 80) with an error of 0.6 px, and an
// outlier at (60, 30) with an error of 4 px.
PatchMap ExpandInlierAndOutlierSeeds() {
  using Scene = SlantedPlaneScene;
  const Scene scene([](float x, float y, float camera_x) {
    return 128 + 12 * Scene::ComputeTexture(x + camera_x * Scene::ComputeDisparityPx(y), y);
  });
  std::vector<SourceImage> sources;
  for (const int view_index : {1, 2}) {
    sources.push_back({{scene.GetViews()[0], scene.GetViews()[view_index]},
                       ToQuads(scene.RenderGrayImage(view_index)),
                       1 / Scene::kFocalLengthPx});
  }
  const Image<float> zeros(Scene::kWidth, Scene::kHeight, 0);
  PatchMap patches{{zeros, zeros, zeros}, {Scene::kWidth, Scene::kHeight, 0}};
  patches.planes.inverse_depth(120, 80) =
      (Scene::ComputeDisparityPx(80) + 0.6F) / Scene::kFocalLengthPx;
  patches.planes.inverse_depth(60, 30) =
      (Scene::ComputeDisparityPx(30) + 4) / Scene::kFocalLengthPx;
  patches.confidence(120, 80) = patches.confidence(60, 30) = PatchRound::kUnscoredConfidence;
  ExpandPatches(ReferenceImage(scene.RenderGrayImage(0)), sources, 1 / Scene::kFocalLengthPx, 0, 80,
                patches);
  return patches;
}

TEST(PatchExpansion, CoversSlantedPlaneDespiteOutlierSeed) {
  using Scene = SlantedPlaneScene;
  ForEachSimdTarget([] {
    const PatchMap patches = ExpandInlierAndOutlierSeeds();
    const auto has_accurate_depth = [&](int x, int y) {
      return patches.confidence(x, y) > 0 &&
             std::abs(patches.planes.inverse_depth(x, y) * Scene::kFocalLengthPx -
                      Scene::ComputeDisparityPx(static_cast<float>(y))) < 0.15;
    };
    EXPECT_GT(ComputePixelFraction(Scene::kWidth, Scene::kHeight, 6, has_accurate_depth), 0.97);
  });
}

TEST(PatchExpansion, RecoversPlaneSlope) {
  using Scene = SlantedPlaneScene;
  ForEachSimdTarget([] {
    const PatchMap patches = ExpandInlierAndOutlierSeeds();
    const auto has_accurate_slope = [&](int x, int y) {
      return std::abs(patches.planes.slope_y(x, y) * Scene::kFocalLengthPx - 0.125) < 0.06;
    };
    EXPECT_GT(ComputePixelFraction(Scene::kWidth, Scene::kHeight, 6, has_accurate_slope), 0.85);
  });
}

// Detects corners in an image of a square from (48, 48) to (111, 111) and a dot at (12, 14).
std::vector<Corner> DetectCornersOfSquareAndDot() {
  GrayImage image(128, 128, 50);
  for (int y = 48; y < 112; ++y) std::fill_n(&image(48, y), 64, 200);
  image(12, 14) = 255;
  return DetectCorners(image);
}

bool HasCornerNear(const std::vector<Corner>& corners, int x, int y, Corner::Type type) {
  return std::ranges::any_of(corners, [&](const Corner& corner) {
    return corner.type == type && std::hypot(corner.x - x, corner.y - y) < 2;
  });
}

TEST(DetectCorners, FindsHarrisCornersOfSquare) {
  const std::vector<Corner> corners = DetectCornersOfSquareAndDot();
  for (const int x : {48, 111}) {
    EXPECT_TRUE(HasCornerNear(corners, x, 48, Corner::kHarris));
    EXPECT_TRUE(HasCornerNear(corners, x, 111, Corner::kHarris));
  }
}

TEST(DetectCorners, FindsDogExtremumAtDot) {
  EXPECT_TRUE(HasCornerNear(DetectCornersOfSquareAndDot(), 12, 14, Corner::kDifferenceOfGaussians));
}

}  // namespace
}  // namespace relievo

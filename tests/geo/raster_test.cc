#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "geo/raster/height_grid.h"
#include "relievo/geo/boundary.h"
#include "relievo/geo/elevation.h"
#include "relievo/synth/random.h"
#include "tests/support/support.h"

namespace relievo {
namespace {

// The scalar reference for one cell of `ApplyMedianFilter`.
float ComputeReferenceMedian(const Image<float>& heights, int x, int y, int min_valid_count) {
  std::vector<float> valid_heights;
  for (int i = 0; i < 9; ++i) {
    const int neighbor_x = x + i % 3 - 1, neighbor_y = y + i / 3 - 1;
    if (heights.Contains(neighbor_x, neighbor_y) && !std::isnan(heights(neighbor_x, neighbor_y)))
      valid_heights.push_back(heights(neighbor_x, neighbor_y));
  }
  if (std::ssize(valid_heights) < min_valid_count) return NAN;
  std::ranges::sort(valid_heights);
  return valid_heights[valid_heights.size() / 2];
}

TEST(HeightGrid, MedianFilterMatchesScalarReference) {
  SeededRandom random(2);
  Image<float> heights(37, 20);
  for (float& height : heights)
    height = random.SampleBernoulli(0.4) ? NAN : static_cast<float>(random.SampleUniform(-9, 9));
  ForEachSimdTarget([&] {
    const Image<float> medians = ApplyMedianFilter(heights, 3);
    const auto matches_reference = [&](int x, int y) {
      const float expected = ComputeReferenceMedian(heights, x, y, 3);
      return std::isnan(expected) ? std::isnan(medians(x, y)) : medians(x, y) == expected;
    };
    EXPECT_EQ(ComputePixelFraction(37, 20, 0, matches_reference), 1);
  });
}

TEST(HeightGrid, HoleInterpolationPreservesSlope) {
  Image<float> heights(100, 80);
  for (int i = 0; i < 100 * 80; ++i) {
    const bool is_hole = i % 100 > 20 && i % 100 < 75 && i > 1500 && i < 6000;
    heights[i] = is_hole ? NAN : 0.1F * (i % 100);
  }
  EXPECT_NEAR(InterpolateHoles(heights)(30, 40), 3, 0.06);
}

TEST(HeightGrid, ViewshedDetectsOcclusionBehindWall) {
  Image<float> heights(100, 80, 0);
  for (int y = 0; y < 80; ++y) heights(30, y) = 25;
  // The viewpoint is 60 cells from the wall at height 100, so occlusion ends 80 cells from it.
  const Image<float> depths =
      ComputeViewshedDepths(std::as_const(heights).pixels(), {-29.5, 10.5, 100});
  const auto is_classified_correctly = [&](int x, int y) {
    return x == 50 || y > 50 || (depths(x, y) > 0) == (x > 30 && x < 50);
  };
  EXPECT_EQ(ComputePixelFraction(100, 60, 1, is_classified_correctly), 1);
}

TEST(Boundary, RasterizesPolygonWithHoleThatExceedsGrid) {
  const std::vector<PolygonRing> rings = {{{-5, 20}, {8, 20}, {8, 2}, {-5, 2}},
                                          {{2, 7}, {4, 7}, {4, 4}, {2, 4}}};
  const Image<uint8_t> is_inside = RasterizeBoundary(rings, {{0, 10}, {1, -1}, 10, 10});
  const auto is_classified_correctly = [&](int x, int y) {
    return (is_inside(x, y) == 1) == (x < 8 && y < 8 && (x < 2 || x > 3 || y < 3 || y > 5));
  };
  EXPECT_EQ(ComputePixelFraction(10, 10, 0, is_classified_correctly), 1);
}

TEST(ContourInterval, RoundsUpToOneTwoOrFive) {
  Image<float> heights(71, 1);
  for (int x = 0; x < heights.width(); ++x) heights(x, 0) = static_cast<float>(x);
  EXPECT_DOUBLE_EQ(SelectContourInterval(heights, 0.1), 5);
  EXPECT_DOUBLE_EQ(SelectContourInterval(heights, 12), 20);
}

}  // namespace
}  // namespace relievo

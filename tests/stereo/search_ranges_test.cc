#include "relievo/stereo/search_ranges.h"

#include <algorithm>

#include "tests/support/support.h"

namespace relievo {
namespace {

// Returns the coarse map of one tile, with a different label in each pixel and a confidence of 0.
LabelMap MakeLabelRamp() {
  LabelMap coarse{{16, 16}, {16, 16, 0}};
  std::ranges::generate(coarse.label, [label = 0.0F]() mutable { return label += 4; });
  coarse.second_best_label = coarse.label;
  return coarse;
}

TEST(SearchRanges, CoversOnlyTheTwoSurfacesAtDiscontinuity) {
  LabelMap coarse{{48, 16, 5}, {48, 16, 255}, {48, 16, 5}};
  for (int y = 0; y < 16; ++y) {
    for (int x = 24; x < 48; ++x) coarse.label(x, y) = coarse.second_best_label(x, y) = 40;
  }
  const TileSearchRanges search_ranges = ComputeSearchRanges(coarse, 96, 32, {0, 81}, 0);
  EXPECT_THAT(search_ranges.GetLabels(0, 0), testing::ElementsAre(9, 10, 11));
  EXPECT_THAT(search_ranges.GetLabels(1, 0), testing::ElementsAre(9, 10, 11, 79, 80, 81));
}

TEST(SearchRanges, LimitsLabelCountPerTile) {
  EXPECT_THAT(ComputeSearchRanges(MakeLabelRamp(), 32, 32, {0, 3000}, 0).GetLabels(0, 0).size(),
              testing::AllOf(testing::Ge(kMaxTileLabels / 2), testing::Le(kMaxTileLabels)));
}

TEST(SearchRanges, IgnoresPixelsBelowMinConfidence) {
  EXPECT_TRUE(ComputeSearchRanges(MakeLabelRamp(), 32, 32, {0, 3000}, 1).GetLabels(0, 0).empty());
}

}  // namespace
}  // namespace relievo

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "relievo/fusion/consistency.h"
#include "relievo/fusion/point_fusion.h"
#include "relievo/fusion/reconciliation.h"
#include "relievo/synth/random.h"
#include "tests/support/geometry.h"
#include "tests/support/support.h"

namespace relievo {
namespace {

constexpr int kWallSizePx = 128;
constexpr float kWallDepth = 10;
constexpr double kWallFocalLengthPx = 400;
constexpr int kWallCenterPx = kWallSizePx / 2;

// Three parallel views of a fronto-parallel wall, with exact depth maps of four levels. View 0 is
// the middle one. The principal points are shifted, so that the wall is at the same pixels in all.
class WallViews final : public ViewSource {
 public:
  explicit WallViews(double baseline = 2) {
    for (const double center_x : {0.0, -baseline, baseline}) {
      const PinholeCamera camera{kWallSizePx,
                                 kWallSizePx,
                                 kWallFocalLengthPx,
                                 kWallFocalLengthPx,
                                 kWallCenterPx + center_x * kWallFocalLengthPx / kWallDepth,
                                 kWallCenterPx};
      views_.push_back({camera, {.translation = {-center_x, 0, 0}}});
      DepthMap& depth_map = depth_maps.emplace_back(MakeLevel(kWallSizePx));
      for (const int level : {1, 2, 3})
        depth_map.coarser_levels.push_back(MakeLevel(kWallSizePx >> level));
    }
  }

  std::span<const View> GetViews() const override { return views_; }
  ColorImage ReadColorImage(int /*view_index*/) const override { return colors; }
  DepthMap ReadDepthMap(int view_index) const override { return depth_maps[view_index]; }

  void AddTexture() {
    SeededRandom random(1);
    for (Color& color : colors) color.g = static_cast<uint8_t>(random.SampleInt(0, 200));
  }

  // Sets the depth from column `left_px` on, in all views. Both arguments refer to `level`.
  void SetDepth(int level, int left_px, float depth) {
    for (DepthMap& depth_map : depth_maps) {
      DepthMap& map = level == 0 ? depth_map : depth_map.coarser_levels[level - 1];
      Cpu::ForEachPixel(map.depth.width(), map.depth.height(), [&](int x, int y) {
        if (x < left_px) return;
        map.depth(x, y) = depth;
        map.confidence(x, y) = depth > 0 ? 255 : 0;
      });
    }
  }

  DepthMap FilterView(int view_index) const {
    return FilterDepthMap(*this, view_index, GetOtherIndices(view_index));
  }

  WallViews FilterViews() const {
    WallViews filtered = *this;
    for (int i = 0; i < 3; ++i) filtered.depth_maps[i] = FilterView(i);
    return filtered;
  }

  DepthMap ReconcileView(int view_index, const WallViews& raw) const {
    return ReconcileDepthMap(*this, view_index, GetOtherIndices(view_index),
                             raw.depth_maps[view_index]);
  }

  ColorImage colors{kWallSizePx, kWallSizePx, {100, 100, 100, 0}};
  std::vector<DepthMap> depth_maps;

 private:
  static DepthMap MakeLevel(int size_px) {
    return {{size_px, size_px, kWallDepth},
            {size_px, size_px, 255},
            {size_px, size_px, {0, 0, -127, 0}}};
  }
  static std::array<int, 2> GetOtherIndices(int view_index) {
    return {(view_index + 1) % 3, (view_index + 2) % 3};
  }

  std::vector<View> views_;
};

// Sets the depth in a square of 24 px around the center.
void SetCentralDepth(float depth, DepthMap& depth_map) {
  Cpu::ForEachPixel(kWallSizePx, kWallSizePx, [&](int x, int y) {
    if (std::max(std::abs(x - kWallCenterPx), std::abs(y - kWallCenterPx)) > 12) return;
    depth_map.depth(x, y) = depth;
    if (depth == 0) depth_map.confidence(x, y) = 0;
  });
}

TEST(FilterDepthMap, KeepsFinestConfirmedLevelWithItsStddev) {
  WallViews wall;
  wall.AddTexture();
  wall.SetDepth(0, 32, 0);
  wall.SetDepth(1, 32, 0);
  wall.SetDepth(2, 24, 0);
  const DepthMap filtered = wall.FilterView(0);
  EXPECT_THAT(std::span(filtered.depth), testing::Each(testing::FloatNear(kWallDepth, 1e-3F)));
  for (const int level : {1, 2, 3}) {
    const double ratio = 1.0 * filtered.stddev(16 + 32 * level, 50) / filtered.stddev(16, 50);
    EXPECT_NEAR(ratio / (1 << level), 1, 0.1) << level;
  }
}

TEST(FilterDepthMap, DoesNotWidenSilhouetteByCoarseLevels) {
  // Each level extends into the plain background by the radius of its matching window.
  WallViews wall;
  for (int level = 0; level < 4; ++level)
    wall.SetDepth(level, (kWallCenterPx >> level) + (level > 0 ? 2 : 0), 0);
  const DepthMap filtered = wall.FilterView(0);
  const auto is_correct = [&](int x, int y) {
    return (filtered.depth(x, y) > 0) == (x < kWallCenterPx);
  };
  EXPECT_EQ(ComputePixelFraction(kWallSizePx, kWallSizePx, 0, is_correct), 1);
}

TEST(FilterDepthMap, RejectsCoarseLevelWithoutParallax) {
  WallViews wall(0.2);  // A disparity of 1 px at level 3.
  wall.AddTexture();
  for (const int level : {0, 1, 2}) wall.SetDepth(level, 0, 0);
  for (DepthMap& depth_map : wall.depth_maps)
    std::ranges::fill(depth_map.coarser_levels[2].confidence, 120);
  EXPECT_EQ(std::ranges::max(wall.FilterView(0).depth), 0);
}

TEST(ReconcileDepthMap, CorrectsCoarseDepthByPreciseViews) {
  const WallViews raw;
  WallViews filtered = raw.FilterViews();
  constexpr float kErrorFootprints = 4, kError = kErrorFootprints * kWallDepth / kWallFocalLengthPx;
  std::ranges::fill(filtered.depth_maps[0].depth, kWallDepth + kError);
  std::ranges::fill(filtered.depth_maps[0].stddev,
                    static_cast<uint16_t>(kErrorFootprints / kStddevUnit));
  ForEachSimdTarget([&] {
    const DepthMap coarse = filtered.ReconcileView(0, raw),
                   precise = filtered.ReconcileView(1, raw);
    EXPECT_NEAR(coarse.depth(50, 50), kWallDepth, 0.05 * kError);
    EXPECT_NEAR(precise.depth(50, 50), kWallDepth, 0.05 * kError);
    EXPECT_EQ(coarse.is_redundant(50, 50), 1);
  });
}

TEST(ReconcileDepthMap, RemovesPointsThatOtherViewsSeeThrough) {
  const WallViews raw;
  WallViews filtered = raw.FilterViews();
  SetCentralDepth(0.9F * kWallDepth, filtered.depth_maps[0]);
  const DepthMap result = filtered.ReconcileView(0, raw);
  EXPECT_EQ(result.depth(kWallCenterPx, kWallCenterPx), 0);
  EXPECT_NEAR(result.depth(20, 20), kWallDepth, 1e-3);
}

TEST(ReconcileDepthMap, RestoresRawDepthThatOtherViewsConfirm) {
  const WallViews raw;
  WallViews filtered = raw.FilterViews();
  SetCentralDepth(0, filtered.depth_maps[0]);
  const DepthMap result = filtered.ReconcileView(0, raw);
  EXPECT_NEAR(result.depth(kWallCenterPx, kWallCenterPx), kWallDepth, 1e-3);
  EXPECT_EQ(result.view_count(kWallCenterPx, kWallCenterPx), 3);
}

TEST(ReconcileDepthMap, KeepsUncontradictedDepthOnlyIfConfidenceIsReliable) {
  const WallViews raw;
  WallViews filtered = raw.FilterViews();
  for (DepthMap& depth_map : filtered.depth_maps) SetCentralDepth(0, depth_map);
  const DepthMap result = filtered.ReconcileView(0, raw);
  EXPECT_EQ(result.depth(kWallCenterPx, kWallCenterPx), kWallDepth);
  EXPECT_EQ(result.view_count(kWallCenterPx, kWallCenterPx), 1);
  filtered.SetDepth(0, kWallCenterPx, 0);  // Half of the confident depths were rejected.
  EXPECT_EQ(filtered.ReconcileView(0, raw).depth(kWallCenterPx, kWallCenterPx), 0);
}

TEST(ReconcileDepthMap, LeavesEachSurfacePointToExactlyOneView) {
  const WallViews raw;
  WallViews filtered = raw.FilterViews();
  SeededRandom random(2);
  for (DepthMap& depth_map : filtered.depth_maps) {
    // Many standard deviations are equal.
    for (uint16_t& stddev : depth_map.stddev)
      stddev = static_cast<uint16_t>(random.SampleInt(24, 26));
  }
  WallViews reconciled = filtered;
  for (int i = 0; i < 3; ++i) reconciled.depth_maps[i] = filtered.ReconcileView(i, raw);
  size_t point_count = 0;
  for (int i = 0; i < 3; ++i) point_count += FuseViewPoints(reconciled, i, {0, 0, 0}).size();
  EXPECT_EQ(point_count, kWallSizePx * kWallSizePx);
}

TEST(FindOverlappingViews, ReturnsSortedIndicesOfSymmetricOverlap) {
  const std::vector<std::vector<int>> source_views = {{3, 1}, {0}, {}, {2}};
  const std::vector<std::vector<int>> expected = {{1, 3}, {0}, {3}, {0, 2}};
  EXPECT_EQ(FindOverlappingViews(source_views), expected);
}

}  // namespace
}  // namespace relievo

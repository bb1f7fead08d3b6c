#include "stereo/src/graph_cut.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <vector>

#include "relievo/core/parallel.h"

// Each move is limited to a window of tiles. The windows are colored like a checkerboard, and those
// of one color are optimized in parallel. The next cycle shifts them by half their size, so that no
// window border persists.

namespace relievo {
namespace {

constexpr float kSlopePerP1 = 0.5;  // Chosen on the training pairs.
constexpr int kCycleCount = 2;
constexpr int kTilesPerWindowSide = 4;
// A move omits the blocks whose mean matching cost its label would increase by more than this.
constexpr int kMaxCostIncrease = 3;
constexpr int kMoveBlockSize = 4;

CostPatch GetCostPatch(const SlabCosts& slab, const SlabLayout::Tile& tile, ptrdiff_t label_index,
                       const GridMrf& mrf) {
  return {tile.x,
          slab.layout->y,
          {slab.costs + tile.offset + label_index * kTileSize,
           std::min(kTileSize, mrf.labels.width() - tile.x),
           std::min(kTileSize, mrf.labels.height() - slab.layout->y), slab.layout->row_stride}};
}

void InitializeMrfTile(const AggregationParameters& parameters, const SlabCosts& slab,
                       const SlabLayout::Tile& tile, const Image<float>& sgm_labels, GridMrf& mrf) {
  const CostPatch extent = GetCostPatch(slab, tile, 0, mrf);
  for (int y = extent.y; y < extent.y + extent.costs.height; ++y) {
    for (int x = extent.x; x < extent.x + extent.costs.width; ++x) {
      // A subpixel label is within 0.5 of a label of its tile.
      const auto label =
          std::ranges::lower_bound(tile.labels, sgm_labels(x, y) - 0.5F, {},
                                   [](int value) { return static_cast<float>(value); });
      mrf.labels(x, y) = *label;
      mrf.costs(x, y) = GetCostPatch(slab, tile, label - tile.labels.begin(), mrf)
                            .costs(x - extent.x, y - extent.y);
      const uint8_t* intensity = parameters.guide + y * parameters.guide_stride + x;
      for (const int axis : {0, 1}) {
        const int dx = 1 - axis, dy = axis;
        const int difference = std::abs(*intensity - intensity[-dy * parameters.guide_stride - dx]);
        mrf.max_penalties(x, y)[axis] =
            parameters.penalties.p2[std::min(difference / 2, PenaltyTable::kP2Count - 1)];
      }
    }
  }
}

// Appends the blocks of `tile_patch` in which its label is competitive with the current labels.
void AppendCompetitiveBlocks(const CostPatch& tile_patch, const GridMrf& mrf,
                             std::vector<CostPatch>& blocks) {
  const ImageSpan<const uint8_t>& costs = tile_patch.costs;
  for (int top = 0; top < costs.height; top += kMoveBlockSize) {
    const int height = std::min(kMoveBlockSize, costs.height - top);
    std::array<int, kTileSize> column_sums{};
    for (int y = top; y < top + height; ++y) {
      const uint8_t* current_costs = &mrf.costs(tile_patch.x, tile_patch.y + y);
      for (int x = 0; x < costs.width; ++x) column_sums[x] += costs(x, y) - current_costs[x];
    }
    for (int left = 0; left < costs.width; left += kMoveBlockSize) {
      const int width = std::min(kMoveBlockSize, costs.width - left);
      const int sum = std::reduce(column_sums.begin() + left, column_sums.begin() + left + width);
      if (sum > kMaxCostIncrease * width * height) continue;
      blocks.push_back({tile_patch.x + left,
                        tile_patch.y + top,
                        {costs.At(left, top), width, height, costs.stride}});
    }
  }
}

// Expands each label once, in the tiles that search it, within the window whose top-left tile is in
// `first_column` of `slabs[first_row]`. The window may extend beyond the slabs.
void ExpandWindowLabels(std::span<const SlabCosts> slabs, int first_column, int first_row,
                        GridMrf& mrf) {
  std::map<int, std::vector<CostPatch>> patches_by_label;
  const int end_row = std::min(first_row + kTilesPerWindowSide, static_cast<int>(slabs.size()));
  for (int row = std::max(0, first_row); row < end_row; ++row) {
    for (const SlabLayout::Tile& tile : slabs[row].layout->tiles) {
      const int column = tile.x / kTileSize;
      if (column < first_column || column >= first_column + kTilesPerWindowSide) continue;
      for (int i = 0; i < tile.label_count(); ++i)
        patches_by_label[tile.labels[i]].push_back(GetCostPatch(slabs[row], tile, i, mrf));
    }
  }
  LabelExpander expander(mrf);
  std::vector<CostPatch> blocks;
  for (const auto& [label, patches] : patches_by_label) {
    blocks.clear();
    for (const CostPatch& patch : patches) AppendCompetitiveBlocks(patch, mrf, blocks);
    expander.ExpandLabel(label, blocks);
  }
}

}  // namespace

GridMrf CreateGridMrf(const AggregationParameters& parameters, int width, int height) {
  const float slope = kSlopePerP1 * static_cast<float>(parameters.penalties.p1);
  return {width, height, static_cast<int>(std::lrint(slope))};
}

void MinimizeMrfEnergy(const AggregationParameters& parameters, std::span<const SlabCosts> slabs,
                       const Image<float>& sgm_labels, GridMrf& mrf) {
  const int row_count = static_cast<int>(slabs.size());
  ParallelFor(row_count, [&](int row) {
    for (const SlabLayout::Tile& tile : slabs[row].layout->tiles)
      InitializeMrfTile(parameters, slabs[row], tile, sgm_labels, mrf);
  });
  for (int cycle = 0; cycle < kCycleCount; ++cycle) {
    const int offset = cycle % 2 * kTilesPerWindowSide / 2;
    const auto count_windows = [&](int tile_count) {
      return (tile_count + offset + kTilesPerWindowSide - 1) / kTilesPerWindowSide;
    };
    const int windows_per_row = count_windows(CountTiles(mrf.labels.width()));
    for (const int color : {0, 1}) {
      ParallelFor(windows_per_row * count_windows(row_count), [&](int window_index) {
        const int column = window_index % windows_per_row, row = window_index / windows_per_row;
        if ((column + row) % 2 != color) return;
        ExpandWindowLabels(slabs, column * kTilesPerWindowSide - offset,
                           row * kTilesPerWindowSide - offset, mrf);
      });
    }
  }
}

}  // namespace relievo

#include "mvs/src/background_filter.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "mvs/src/textureless_regions.h"

namespace relievo {
namespace {

// Returns whether `cell` is beyond the foreground fattening along the boundary of its region.
bool IsInteriorCell(const TexturelessSegmentation& segmentation, const Eigen::Vector2i& cell) {
  constexpr int kMarginCells = 2;
  const Image<int>& indices = segmentation.region_indices;
  for (int i = 0; i < 9; ++i) {
    if (indices.AtClamped(cell.x() + (i % 3 - 1) * kMarginCells,
                          cell.y() + (i / 3 - 1) * kMarginCells) != indices(cell.x(), cell.y()))
      return false;
  }
  return true;
}

// Returns whether `depth_map` has depths, reliable or not, in much of the interior of a region.
// Depths near infinity, such as those of clouds, do not count.
bool IsMatchedSurface(const TexturelessSegmentation& segmentation, int region_index,
                      const DepthMap& depth_map, float inverse_depth_step) {
  // In a clear sky, up to about 5% of the pixels match by chance.
  constexpr float kMinMatchedFraction = 0.15F;
  constexpr float kMinDisparityPx = 4;
  float interior_count = 0, matched_count = 0;
  for (const Eigen::Vector2i& cell : segmentation.regions[region_index].cells) {
    if (!IsInteriorCell(segmentation, cell)) continue;
    ++interior_count;
    const Eigen::Vector2i pixel = GetCellCenterPx(cell).cast<int>();
    const float depth = depth_map.depth(pixel.x(), pixel.y());
    if (depth > 0 && depth * inverse_depth_step * kMinDisparityPx < 1) ++matched_count;
  }
  return matched_count > kMinMatchedFraction * interior_count;
}

// Returns the inverse depth of pyramid `level` at each of `cells`, or NaN where it has none.
Eigen::ArrayXf SampleLevelAtCells(const DepthMap& depth_map, int level,
                                  std::span<const Eigen::Vector2i> cells) {
  return Eigen::ArrayXf::NullaryExpr(std::ssize(cells), [&](Eigen::Index i) {
    const Eigen::Vector2i pixel = cells[i] * kRegionCellSizePx / (1 << level);
    const float depth = depth_map.coarser_levels[level - 1].depth(pixel.x(), pixel.y());
    return depth > 0 ? 1 / depth : NAN;
  });
}

// Invalidates the pixels of pyramid `level` that overlap `cell`.
void InvalidateCell(const Eigen::Vector2i& cell, int level, DepthMap& level_map) {
  const Eigen::Vector2i first = cell * kRegionCellSizePx / (1 << level);
  const int size_px = std::max(1, kRegionCellSizePx >> level);
  for (int y = first.y(); y < first.y() + size_px; ++y) {
    for (int x = first.x(); x < first.x() + size_px; ++x)
      level_map.InvalidatePixel(static_cast<size_t>(y) * level_map.depth.width() + x);
  }
}

void RemoveUnconfirmedDepths(const TexturelessSegmentation& segmentation, int region_index,
                             const CellViews& views, float inverse_depth_step,
                             DepthMap& depth_map) {
  // Coarser than the cells, so that its depths are not fitted to the noise that tests them.
  constexpr int kTestedLevel = 3;
  const auto last_level = static_cast<int>(depth_map.coarser_levels.size());
  const std::span<const Eigen::Vector2i> cells = segmentation.regions[region_index].cells;
  const Eigen::ArrayX<bool> is_confirmed =
      ShadingCorrelator(views, cells)
          .FindConfirmedCells(
              SampleLevelAtCells(depth_map, std::min(kTestedLevel, last_level), cells),
              inverse_depth_step);
  for (int i = 0; i < is_confirmed.size(); ++i) {
    if (is_confirmed[i]) continue;
    // Near the boundary, the finest level may belong to a surface with an edge of low contrast.
    if (IsInteriorCell(segmentation, cells[i])) InvalidateCell(cells[i], 0, depth_map);
    for (int level = 1; level <= last_level; ++level)
      InvalidateCell(cells[i], level, depth_map.coarser_levels[level - 1]);
  }
}

}  // namespace

void RemoveBackgroundDepths(const ColorImage& image, const CellViews& views,
                            float inverse_depth_step, DepthMap& depth_map) {
  constexpr double kMinBackgroundAreaFraction = 0.02;
  constexpr size_t kMinOpeningCellCount = 16;
  const TexturelessSegmentation segmentation = SegmentTexturelessRegions(image, {});
  const double min_background_cell_count =
      kMinBackgroundAreaFraction * static_cast<double>(segmentation.region_indices.size());
  std::vector<Color> background_colors;
  std::vector<int> other_indices;
  for (int i = 0; i < std::ssize(segmentation.regions); ++i) {
    const TexturelessRegion& region = segmentation.regions[i];
    if (region.cells.size() < kMinOpeningCellCount ||
        IsMatchedSurface(segmentation, i, depth_map, inverse_depth_step))
      continue;
    if (region.is_at_image_border &&
        static_cast<double>(region.cells.size()) >= min_background_cell_count) {
      background_colors.push_back(region.color);
      RemoveUnconfirmedDepths(segmentation, i, views, inverse_depth_step, depth_map);
    } else {
      other_indices.push_back(i);
    }
  }
  for (const int i : other_indices) {
    if (IsLikelySky(segmentation.regions[i].color, background_colors))
      RemoveUnconfirmedDepths(segmentation, i, views, inverse_depth_step, depth_map);
  }
}

}  // namespace relievo

#include "mvs/src/textureless_regions.h"

#include <algorithm>
#include <array>

namespace relievo {
namespace {

constexpr int kIneligibleCell = -2;
constexpr int kUnassignedCell = -1;
constexpr std::array<std::array<int, 2>, 4> kNeighborOffsets = {{{1, 0}, {-1, 0}, {0, 1}, {0, -1}}};

// Returns whether the cell at pixel (`left`, `top`) has a uniform color and at most half of its
// depths are reliable. If so, `mean_color` is set.
bool IsTexturelessCell(const ColorImage& image, const DepthMap& depth_map, int left, int top,
                       Color& mean_color) {
  constexpr int kPixelCount = kRegionCellSizePx * kRegionCellSizePx;
  constexpr int kMaxDistanceToMean = 8;
  if (!depth_map.confidence.empty()) {
    int reliable_count = 0;
    for (int y = top; y < top + kRegionCellSizePx; ++y) {
      for (int x = left; x < left + kRegionCellSizePx; ++x)
        reliable_count += depth_map.confidence(x, y) >= kMinReliableConfidence ? 1 : 0;
    }
    if (reliable_count > kPixelCount / 2) return false;
  }
  const auto get_color = [&](int i) {
    return image(left + i % kRegionCellSizePx, top + i / kRegionCellSizePx);
  };
  Eigen::Array3i sum = Eigen::Array3i::Constant(kPixelCount / 2);  // Rounds the mean to nearest.
  for (int i = 0; i < kPixelCount; ++i) {
    sum += Eigen::Array3i(get_color(i).r, get_color(i).g, get_color(i).b);
  }
  const auto channels = (sum / kPixelCount).cast<uint8_t>().eval();
  mean_color = {channels[0], channels[1], channels[2]};
  for (int i = 0; i < kPixelCount; ++i) {
    if (ComputeColorDistance(get_color(i), mean_color) > kMaxDistanceToMean) return false;
  }
  return true;
}

// Counts the edge of `cell` in direction (`dx`, `dy`), and adds the first reliable pixel beyond it.
void AddBoundaryEdge(const DepthMap& depth_map, const Eigen::Vector2i& cell, int dx, int dy,
                     TexturelessRegion& region) {
  ++region.boundary_edge_count;
  for (int distance_px = kRegionCellSizePx / 2; distance_px <= 3 * kRegionCellSizePx;
       ++distance_px) {
    const int x = cell.x() * kRegionCellSizePx + kRegionCellSizePx / 2 + distance_px * dx;
    const int y = cell.y() * kRegionCellSizePx + kRegionCellSizePx / 2 + distance_px * dy;
    if (!depth_map.depth.Contains(x, y)) return;
    if (depth_map.confidence(x, y) < kMinReliableConfidence) continue;
    region.boundary_points.emplace_back(x, y, 1 / depth_map.depth(x, y));
    return;
  }
}

// Flood-fills from `seed_cell`, and writes `region_index` to `region_indices`.
TexturelessRegion GrowRegion(const Eigen::Vector2i& seed_cell, int region_index,
                             const ColorImage& mean_colors, const DepthMap& depth_map,
                             Image<int>& region_indices) {
  constexpr int kMaxNeighborColorDistance = 4;
  TexturelessRegion region{.cells = {seed_cell}};
  region_indices(seed_cell.x(), seed_cell.y()) = region_index;
  for (size_t i = 0; i < region.cells.size(); ++i) {
    const Eigen::Vector2i cell = region.cells[i];
    for (const auto [dx, dy] : kNeighborOffsets) {
      const int x = cell.x() + dx, y = cell.y() + dy;
      const bool is_inside = region_indices.Contains(x, y);
      region.is_at_image_border = region.is_at_image_border || !is_inside;
      if (is_inside && region_indices(x, y) == kUnassignedCell &&
          ComputeColorDistance(mean_colors(x, y), mean_colors(cell.x(), cell.y())) <=
              kMaxNeighborColorDistance) {
        region_indices(x, y) = region_index;
        region.cells.emplace_back(x, y);
      } else if (!is_inside || region_indices(x, y) != region_index) {
        AddBoundaryEdge(depth_map, cell, dx, dy, region);
      }
    }
  }
  const Eigen::Vector2i representative_cell = region.cells[region.cells.size() / 2];
  region.color = mean_colors(representative_cell.x(), representative_cell.y());
  return region;
}

}  // namespace

TexturelessSegmentation SegmentTexturelessRegions(const ColorImage& image,
                                                  const DepthMap& depth_map) {
  ColorImage mean_colors(image.width() / kRegionCellSizePx, image.height() / kRegionCellSizePx);
  TexturelessSegmentation segmentation{{}, {mean_colors.width(), mean_colors.height()}};
  Cpu::ForEachPixel(mean_colors.width(), mean_colors.height(), [&](int x, int y) {
    const bool is_textureless = IsTexturelessCell(image, depth_map, x * kRegionCellSizePx,
                                                  y * kRegionCellSizePx, mean_colors(x, y));
    segmentation.region_indices(x, y) = is_textureless ? kUnassignedCell : kIneligibleCell;
  });
  for (int y = 0; y < mean_colors.height(); ++y) {
    for (int x = 0; x < mean_colors.width(); ++x) {
      if (segmentation.region_indices(x, y) != kUnassignedCell) continue;
      segmentation.regions.push_back(
          GrowRegion({x, y}, static_cast<int>(segmentation.regions.size()), mean_colors, depth_map,
                     segmentation.region_indices));
    }
  }
  return segmentation;
}

bool IsLikelySky(Color color, std::span<const Color> background_colors) {
  return std::min({color.r, color.g, color.b}) >= 250 ||
         std::ranges::any_of(background_colors, [&](Color background_color) {
           return ComputeColorDistance(color, background_color) <= 24;
         });
}

}  // namespace relievo

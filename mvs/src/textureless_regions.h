#pragma once

#include <Eigen/Core>
#include <span>
#include <vector>

#include "relievo/core/depth_map.h"
#include "relievo/core/image.h"

namespace relievo {

// Regions consist of square cells, whose mean colors are much less noisy than single pixels.
inline constexpr int kRegionCellSizePx = 4;
// A depth with a lower confidence may be replaced by that of a fitted plane.
inline constexpr int kMinReliableConfidence = 128;

// A connected region of nearly uniform color with few reliable depths.
struct TexturelessRegion {
  std::vector<Eigen::Vector2i> cells;
  // (x, y, inverse depth) of reliable pixels just outside the region.
  std::vector<Eigen::Vector3f> boundary_points;
  int boundary_edge_count = 0;  // The perimeter in cell edges; each gives at most one point.
  bool is_at_image_border = false;
  Color color{};
};

struct TexturelessSegmentation {
  std::vector<TexturelessRegion> regions;
  Image<int> region_indices;  // One per cell; negative if the cell belongs to no region.
};

// If `depth_map` is empty, the regions depend on `image` alone and have no boundary points.
TexturelessSegmentation SegmentTexturelessRegions(const ColorImage& image,
                                                  const DepthMap& depth_map);

// Sky seen through an opening, such as an arch, is also enclosed by a plane. It is saturated, or
// has the color of a region at the image border to which no plane was assigned.
bool IsLikelySky(Color color, std::span<const Color> background_colors);

// Returns the center of `cell` in pixel coordinates, with pixel centers at integers.
inline Eigen::Vector2f GetCellCenterPx(const Eigen::Vector2i& cell) {
  return (kRegionCellSizePx * cell).cast<float>().array() + (kRegionCellSizePx - 1) / 2.0F;
}

}  // namespace relievo

#pragma once

#include <Eigen/Core>
#include <optional>
#include <vector>

#include "mvs/src/shading_correlator.h"
#include "mvs/src/textureless_regions.h"

namespace relievo {

// A plane through the marks on a plain surface, such as stains and scratches.
struct MarkedPlane {
  Eigen::Vector3f plane;               // As in `BoundaryPlane`.
  std::vector<Eigen::Vector2i> cells;  // Those of the region that the plane's inliers surround.
};

// A mark is a small island in the region with a reliable depth and a low contrast. The
// sky has none, so marks show that a region is a surface even if its boundary does not enclose it.
// Returns nullopt unless several marks that `views` confirm and a part of the boundary are coplanar
// within `tolerance`, in inverse depth. `inverse_depth_step` moves a correspondence by 1 px.
std::optional<MarkedPlane> FitMarkedPlane(const TexturelessSegmentation& segmentation,
                                          int region_index, const ColorImage& image,
                                          const DepthMap& depth_map, const CellViews& views,
                                          float inverse_depth_step, float tolerance);

}  // namespace relievo

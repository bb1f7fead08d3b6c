#pragma once

#include <Eigen/Geometry>
#include <cstdint>

#include "relievo/core/image.h"
#include "relievo/geo/map_plan.h"

// The mapped area, which all rasters share.

namespace relievo {

// Sets `coverage` and `has_height` of `plan`. `is_in_frustum` and `is_visible` tell for each coarse
// cell whether its surface projects into a view, and whether it does so without occlusion.
void ComputeCoverage(const Image<uint8_t>& is_in_frustum, const Image<uint8_t>& is_visible,
                     MapPlan& plan);

// Returns 1 for the DSM cells of `box` that are in the mapped area and inside the boundary.
Image<uint8_t> RasterizeCoverage(const MapPlan& plan, const Eigen::AlignedBox2i& box);

// Returns a part of `box` that contains its DSM cells in the mapped area. It is empty if no mapped
// cell is in or near `box`.
Eigen::AlignedBox2i FindCoveredBounds(const MapPlan& plan, const Eigen::AlignedBox2i& box);

}  // namespace relievo

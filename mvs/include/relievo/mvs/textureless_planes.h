#pragma once

#include <span>

#include "relievo/core/depth_map.h"
#include "relievo/core/view_source.h"

namespace relievo {

// Fills each textureless region of `depth_map` with the plane fitted to the depths on its boundary,
// if the plane's inliers enclose the region, or if the region's low-contrast shading matches the
// source views through the plane and not at infinite depth (sky). A region that passes neither test
// is filled between its marks, if it has some (see `FitMarkedPlane`). If `depth_map` has coarser
// levels, also removes the depths that the sweep propagated into a plain background.
void FillTexturelessPlanes(const ViewSource& view_source, int reference_index,
                           std::span<const int> source_indices, DepthMap& depth_map);

}  // namespace relievo

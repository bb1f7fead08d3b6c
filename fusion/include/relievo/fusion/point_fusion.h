#pragma once

#include <vector>

#include "relievo/core/surface.h"
#include "relievo/core/view_source.h"

namespace relievo {

// Back-projects the depth map of `view_index`, a result of `ReconcileDepthMap`, to points relative
// to `origin`. Skips the redundant pixels, so that each surface has the points of its best view.
// Depths of a coarse level are sampled at intervals of up to 4 pixels.
std::vector<CloudPoint> FuseViewPoints(const ViewSource& source, int view_index,
                                       const Eigen::Vector3d& origin);

}  // namespace relievo

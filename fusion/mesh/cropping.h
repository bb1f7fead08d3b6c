#pragma once

#include <Eigen/Core>

#include "relievo/core/image.h"
#include "relievo/core/surface.h"
#include "relievo/core/view.h"
#include "relievo/fusion/convex_region.h"

namespace relievo {

// Zeroes the pixels of `depth` whose surface point is outside `region`.
void CropDepthMap(const ConvexRegion& region, const View& view, Image<float>& depth);

// Removes the faces outside `region`, and projects the outer vertices of those that cross one of
// its planes onto that plane, so that the cut is straight. `mesh` is relative to `origin`.
void CropMesh(const ConvexRegion& region, const Eigen::Vector3d& origin, Mesh& mesh);

}  // namespace relievo

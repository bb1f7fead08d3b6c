#pragma once

#include <Eigen/Core>

#include "relievo/core/progress.h"
#include "relievo/core/surface.h"
#include "relievo/core/view_source.h"
#include "relievo/fusion/convex_region.h"

namespace relievo {

// Makes any triangle mesh without attributes, relative to `origin`, a valid input of
// `BuildTexture`. Clips it to `region`, welds equal positions, removes duplicate and zero-area
// faces, orients the faces toward the cameras, and detaches surplus faces from non-manifold edges.
// No vertex moves. The result has vertex colors, and flags the vertices that no depth map confirms
// as interpolated. It may have no faces. Advances `progress` twice per view.
Mesh RepairMesh(Mesh mesh, const Eigen::Vector3d& origin, const ConvexRegion& region,
                const ViewSource& source, Progress& progress);

}  // namespace relievo

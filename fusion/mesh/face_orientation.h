#pragma once

#include <Eigen/Core>

#include "relievo/core/progress.h"
#include "relievo/core/surface.h"
#include "relievo/core/view_source.h"

namespace relievo {

// Flips faces of `mesh`, which is relative to `origin`, so that adjacent faces are consistently
// oriented and their fronts face the views that measure them. Advances `progress` per view.
void OrientFaces(const ViewSource& source, const Eigen::Vector3d& origin, Progress& progress,
                 Mesh& mesh);

}  // namespace relievo

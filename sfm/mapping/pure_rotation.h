#pragma once

#include <vector>

#include "sfm/mapping/reconstruction.h"

namespace relievo {

// Returns whether one projection center explains the matches between the selected images, for some
// focal length and distortion. With free positions, wrong intrinsics would mimic a planar scene.
bool IsPureRotation(const ViewGraph& view_graph, const CameraSet& cameras,
                    const std::vector<bool>& is_selected);

}  // namespace relievo

#pragma once

#include <optional>

#include "relievo/sfm/targets.h"
#include "sfm/targets/quadrilaterals.h"

namespace relievo {

// Verifies that `outline` is the border of an ArUco or AprilTag marker, of any of OpenCV's
// dictionaries. The center is the intersection of its diagonals. A marker whose code is unreadable
// is returned with a lower saliency.
std::optional<TargetDetection> DetectCodedMarker(TargetPyramid& pyramid,
                                                 const Quadrilateral& outline);

}  // namespace relievo

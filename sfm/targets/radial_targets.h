#pragma once

#include <optional>

#include "relievo/sfm/targets.h"
#include "sfm/targets/target_pyramid.h"

// Checkers and crosses: patterns of sectors or arms that are symmetric about their center.
namespace relievo {

// Verifies a peak of the ring response, at `seed` in pyramid level `level`.
std::optional<TargetDetection> DetectRadialTarget(TargetPyramid& pyramid, int level,
                                                  const Eigen::Vector2i& seed);

// Improves the center of a checker, a cross or a board to the final accuracy.
void RefineTargetCenter(TargetPyramid& pyramid, TargetDetection& target);

// Looks for a checker, a cross or a board near its predicted position.
std::optional<TargetDetection> RedetectSymmetricTarget(TargetPyramid& pyramid,
                                                       TargetDetection target);

}  // namespace relievo

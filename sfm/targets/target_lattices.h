#pragma once

#include <span>
#include <vector>

#include "relievo/sfm/targets.h"
#include "sfm/targets/target_pyramid.h"

namespace relievo {

// Replaces the inner corners of each checkerboard by its center, and removes the other lattices of
// checkers or crosses, such as paving and window frames.
std::vector<TargetDetection> MergeTargetLattices(TargetPyramid& pyramid,
                                                 std::span<const TargetDetection> targets);

}  // namespace relievo

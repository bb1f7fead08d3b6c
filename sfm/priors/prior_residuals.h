#pragma once

#include <span>

#include "sfm/mapping/pose_parameters.h"
#include "sfm/priors/priors.h"

namespace ceres {
class Problem;
}

namespace relievo {

// Adds the residual blocks of `priors` to `problem`, except the markers' reprojection errors.
// `problem` must not own its loss functions.
void AddPriorResiduals(std::span<PoseParameters> poses, Priors& priors, ceres::Problem& problem);

}  // namespace relievo

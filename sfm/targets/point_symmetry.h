#pragma once

#include <Eigen/Core>
#include <optional>

#include "sfm/targets/target_pyramid.h"

namespace relievo {

// A center of point symmetry, and statistics of the gradients around it, each from 0 to 1.
struct PointSymmetry {
  Eigen::Vector2d center;
  double correlation;  // Between the window and its reflection in the center.
  // 1 if the edges are rays from the center or have only two directions, and 0 for a smooth saddle.
  double straightness;
  double anisotropy;  // 1 if all edges are parallel.
};

// Refines `center` so that the disk of `radius_px` around it is symmetric under a half turn in the
// target's plane, whose perspective is estimated too. The fit uses gradients of the logarithm of
// pyramid level `level`, so shadows and overexposure do not bias it. Returns nullopt if the center
// is undetermined or moves by more than 2 pixels of that level.
std::optional<PointSymmetry> FitPointSymmetry(TargetPyramid& pyramid, int level,
                                              const Eigen::Vector2d& center, double radius_px);

}  // namespace relievo

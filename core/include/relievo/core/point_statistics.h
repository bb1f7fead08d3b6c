#pragma once

#include <Eigen/Core>
#include <span>

namespace relievo {

// Returns the per-coordinate median of `points`, ignoring NaN. A coordinate of the result is NaN if
// no point has a value for it.
Eigen::Vector3d ComputeMedianPoint(std::span<const Eigen::Vector3d> points);

}  // namespace relievo

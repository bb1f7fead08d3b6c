#pragma once

#include <Eigen/Core>
#include <optional>
#include <span>

#include "relievo/core/view.h"

namespace relievo {

struct CameraOrbit {
  bool Contains(const Eigen::Vector3d& point) const { return (point - focus).norm() < radius; }

  Eigen::Vector3d focus;  // Where the optical axes converge, in world coordinates.
  double radius;          // The median distance of the cameras from `focus`.
};

// Returns nullopt unless most of `views` are aimed at one point, from opposite sides.
std::optional<CameraOrbit> FitCameraOrbit(std::span<const View> views);

}  // namespace relievo

#pragma once

#include <Eigen/Core>

#include "sfm/mapping/calibration.h"

namespace relievo {

struct LensJacobians {
  Eigen::Matrix<double, 2, 3> point_in_cam;
  Eigen::Matrix<double, 2, Calibration::kParameterCount> calibration;
};

// Returns the pixel of `point_in_cam` relative to the image center, for the calibration
// `parameters`. It equals `CameraIntrinsics::ProjectPoint`, but is finite behind the camera and has
// analytic derivatives. `projection` is perspective, equidistant or equirectangular.
Eigen::Vector2d ProjectWithJacobians(Projection projection, const double* parameters,
                                     const Eigen::Vector3d& point_in_cam, LensJacobians* jacobians);

}  // namespace relievo

#pragma once

#include <Eigen/Geometry>
#include <cmath>

#include "relievo/core/pose.h"

namespace relievo {

// Returns the skew-symmetric matrix [v]x, for which [v]x * w = v.cross(w).
template <typename T>
Eigen::Matrix<T, 3, 3> ToCrossProductMatrix(const Eigen::Matrix<T, 3, 1>& v) {
  return Eigen::Matrix<T, 3, 3>{
      {T(0), -v.z(), v.y()}, {v.z(), T(0), -v.x()}, {-v.y(), v.x(), T(0)}};
}

// Evaluates correspondences against a relative pose. Rays are unit vectors, and distances
// are angles in radians.
class EpipolarGeometry {
 public:
  explicit EpipolarGeometry(const Pose& cam2_from_cam1)
      : rotation_(cam2_from_cam1.rotation),
        translation_(cam2_from_cam1.translation.normalized()),
        essential_matrix_(ToCrossProductMatrix(translation_) * rotation_) {}

  // Returns the signed Sampson distance.
  double ComputeSampsonDistance(const Eigen::Vector3d& ray1, const Eigen::Vector3d& ray2) const {
    const Eigen::Vector3d epipolar_line2 = essential_matrix_ * ray1,
                          epipolar_line1 = essential_matrix_.transpose() * ray2;
    return ray2.dot(epipolar_line2) /
           std::sqrt(epipolar_line2.squaredNorm() + epipolar_line1.squaredNorm() + 1e-20);
  }

  // Returns the sine of the triangulation angle.
  double ComputeParallax(const Eigen::Vector3d& ray1, const Eigen::Vector3d& ray2) const {
    return (rotation_ * ray1).cross(ray2).norm();
  }

  // Returns whether the Sampson distance is below `max_error` and the cheirality constraint holds.
  // Cheirality is not tested for rays that are parallel to within `max_error`.
  bool IsInlier(const Eigen::Vector3d& ray1, const Eigen::Vector3d& ray2, double max_error) const {
    if (!(std::abs(ComputeSampsonDistance(ray1, ray2)) < max_error)) return false;
    const Eigen::Vector3d ray1_in_cam2 = rotation_ * ray1, normal = ray2.cross(ray1_in_cam2);
    return normal.squaredNorm() < max_error * max_error ||
           (normal.dot(translation_.cross(ray2)) > 0 &&
            normal.dot(translation_.cross(ray1_in_cam2)) > 0);
  }

 private:
  Eigen::Matrix3d rotation_;
  Eigen::Vector3d translation_;
  Eigen::Matrix3d essential_matrix_;
};

}  // namespace relievo

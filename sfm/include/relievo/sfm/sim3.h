#pragma once

#include <Eigen/Geometry>
#include <cmath>
#include <span>
#include <vector>

#include "relievo/core/sparse_model.h"

namespace relievo {

inline double ComputeVectorAngle(const Eigen::Vector3d& vector1, const Eigen::Vector3d& vector2) {
  return std::atan2(vector1.cross(vector2).norm(), vector1.dot(vector2));
}

// A similarity transform.
struct Sim3 {
  Eigen::Vector3d operator*(const Eigen::Vector3d& point) const {
    return scale * (rotation * point) + translation;
  }
  Sim3 operator*(const Sim3& other) const {
    return {scale * other.scale, rotation * other.rotation, *this * other.translation};
  }
  Sim3 Inverse() const {
    return {1 / scale, rotation.conjugate(), rotation.conjugate() * translation / -scale};
  }
  // For a world_from_model transform, returns the world's +z axis in model coordinates.
  Eigen::Vector3d GetUpInModel() const { return rotation.conjugate() * Eigen::Vector3d::UnitZ(); }
  // Returns the counterclockwise rotation about z that remains without the tilt, from -pi to pi.
  double GetHeadingRad() const {
    return std::remainder(2 * std::atan2(rotation.z(), rotation.w()), 2 * std::numbers::pi);
  }

  double scale = 1;
  Eigen::Quaterniond rotation = Eigen::Quaterniond::Identity();
  Eigen::Vector3d translation = Eigen::Vector3d::Zero();
};

// Applies `world_from_model` to all points and poses of `model`.
void TransformModel(const Sim3& world_from_model, SparseModel& model);

struct PointCorrespondence {
  Eigen::Vector3d point_in_model;
  Eigen::Vector3d point_in_world;  // In meters; z is NaN if the height is unknown.
  double stddev_m;
};

// Returns `correspondences` with unknown heights.
std::vector<PointCorrespondence> RemoveHeights(
    std::span<const PointCorrespondence> correspondences);

// Makes a `GravityPrior` decide only what the correspondences leave undetermined.
inline constexpr double kWeakGravityStddevRad = 15 * kRadiansPerDegree;
// Makes it decide the tilt.
inline constexpr double kFixedGravityStddevRad = 1e-5;

struct GravityPrior {
  Eigen::Vector3d up_in_model;  // Unit vector.
  double stddev_rad;
};

// Estimates world_from_model by weighted least squares from at least 2 `correspondences`.
// `gravity` constrains the rotation where they are degenerate, e.g. collinear.
Sim3 EstimateSim3(std::span<const PointCorrespondence> correspondences,
                  const GravityPrior& gravity);

// Estimates world_from_model by minimizing the 60th percentile of the residuals over random minimal
// samples, so that a minority of `correspondences` may be outliers.
Sim3 EstimateSim3Robust(std::span<const PointCorrespondence> correspondences,
                        const GravityPrior& gravity);

// Estimates world_from_model for a known vertical. The heights determine only the vertical offset,
// by their median.
Sim3 EstimateLeveledSim3(std::span<const PointCorrespondence> correspondences,
                         const Eigen::Vector3d& up_in_model);

// Returns world_from_model * point_in_model - point_in_world, with z = 0 for an unknown height.
Eigen::Vector3d ComputeResidual(const Sim3& world_from_model,
                                const PointCorrespondence& correspondence);

// Returns the root mean square of the residual norms, in meters.
double ComputeRmse(const Sim3& world_from_model,
                   std::span<const PointCorrespondence> correspondences);

// Returns the RMS horizontal distance of the world points from their centroid, in meters.
double ComputeHorizontalRmsRadius(std::span<const PointCorrespondence> correspondences);

}  // namespace relievo

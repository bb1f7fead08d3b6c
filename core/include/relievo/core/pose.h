#pragma once

#include <Eigen/Core>
#include <Eigen/Geometry>
#include <numbers>

namespace relievo {

inline constexpr double kRadiansPerDegree = std::numbers::pi / 180;

// A rigid transform; variables are named `a_from_b`. Camera axes are x right, y down, z forward.
struct Pose {
  Eigen::Quaterniond rotation = Eigen::Quaterniond::Identity();
  Eigen::Vector3d translation = Eigen::Vector3d::Zero();

  Eigen::Vector3d operator*(const Eigen::Vector3d& point) const {
    return rotation * point + translation;
  }
  Pose operator*(const Pose& other) const {
    return {rotation * other.rotation, *this * other.translation};
  }
  Pose Inverse() const { return {rotation.conjugate(), Center()}; }
  // For `cam_from_world`, returns the projection center in world coordinates.
  Eigen::Vector3d Center() const { return -(rotation.conjugate() * translation); }
};

}  // namespace relievo

#pragma once

#include <Eigen/Geometry>
#include <array>

#include "relievo/core/pose.h"
#include "sfm/mapping/calibration.h"

namespace relievo {

// The pose of an image, a rig or a rig's sensor during bundle adjustment.
struct PoseParameters {
  PoseParameters() = default;
  explicit PoseParameters(const Pose& pose) : initial_rotation(pose.rotation) {
    Eigen::Vector3d::Map(&block[3]) = pose.Center();
  }

  // Returns the rotation for the values in `parameter_block`.
  template <typename T>
  Eigen::Quaternion<T> ComputeRotation(const T* parameter_block) const {
    return Eigen::Quaternion<T>(T(2), parameter_block[0], parameter_block[1], parameter_block[2])
               .normalized() *
           initial_rotation.cast<T>();
  }

  Pose ToPose() const {
    const Eigen::Quaterniond rotation = ComputeRotation(block.data());
    return {rotation, -(rotation * Eigen::Vector3d(&block[3]))};
  }

  Eigen::Quaterniond initial_rotation;
  // A small-angle rotation applied after `initial_rotation`, then the center.
  std::array<double, 6> block{};
  ImageVariation::Parameters variation{};  // Only of an image.
};

}  // namespace relievo

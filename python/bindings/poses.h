#pragma once

#include <array>

#include "relievo/core/pose.h"

namespace relievo {

// The row-major 3x4 matrix of a rigid transform.
using PoseMatrix = std::array<double, 12>;
using RowMajorMatrix34 = Eigen::Matrix<double, 3, 4, Eigen::RowMajor>;

inline Pose ToPose(const PoseMatrix& values) {
  const RowMajorMatrix34 matrix(values.data());
  return {Eigen::Quaterniond(Eigen::Matrix3d(matrix.leftCols<3>())).normalized(), matrix.col(3)};
}

inline PoseMatrix ToPoseMatrix(const Pose& pose) {
  PoseMatrix values;
  RowMajorMatrix34::Map(values.data()) << pose.rotation.toRotationMatrix(), pose.translation;
  return values;
}

}  // namespace relievo

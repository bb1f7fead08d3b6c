#pragma once

#include <span>

#include "relievo/core/sparse_model.h"

namespace relievo {

// The principal components of a point set.
struct PointScatter {
  Eigen::Vector3d centroid;
  Eigen::Matrix3d axes;     // One in each column.
  Eigen::Vector3d stddevs;  // Along `axes`, in ascending order.
};

// `points` must not be empty.
PointScatter ComputePointScatter(std::span<const Eigen::Vector3d> points);

// Returns the scatter of the camera centers.
PointScatter ComputeCameraScatter(const SparseModel& model);

}  // namespace relievo

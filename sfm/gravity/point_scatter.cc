#include "sfm/gravity/point_scatter.h"

#include <Eigen/Eigenvalues>

namespace relievo {

PointScatter ComputePointScatter(std::span<const Eigen::Vector3d> points) {
  const auto point_count = static_cast<double>(points.size());
  Eigen::Vector3d centroid = Eigen::Vector3d::Zero();
  for (const Eigen::Vector3d& point : points) centroid += point / point_count;
  Eigen::Matrix3d covariance = Eigen::Matrix3d::Zero();
  for (const Eigen::Vector3d& point : points)
    covariance += (point - centroid) * (point - centroid).transpose() / point_count;
  const Eigen::SelfAdjointEigenSolver<Eigen::Matrix3d> solver(covariance);
  return {centroid, solver.eigenvectors(), solver.eigenvalues().cwiseMax(0).cwiseSqrt()};
}

PointScatter ComputeCameraScatter(const SparseModel& model) {
  std::vector<Eigen::Vector3d> centers;
  centers.reserve(model.images.size());
  for (const auto& [image_id, image] : model.images)
    centers.push_back(image.cam_from_world.Center());
  return ComputePointScatter(centers);
}

}  // namespace relievo

#include "relievo/core/shutter_compensation.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>

#include "relievo/core/statistics.h"

namespace relievo {
namespace {

constexpr int kProxyNodeCount = 17;  // Along each side of the image.

// Returns the plane whose dot product with a bearing predicts the inverse distance of `points`.
Eigen::Vector3d FitInverseDistancePlane(std::span<const Eigen::Vector3d> points) {
  constexpr int kIterationCount = 6;
  constexpr double kRelativeTolerance = 0.1, kDamping = 1e-4;
  std::vector<double> inverse_distances;
  for (const Eigen::Vector3d& point : points) inverse_distances.push_back(1 / point.norm());
  const double median = ComputeMedian(inverse_distances);
  Eigen::Vector3d plane = Eigen::Vector3d::Zero();
  // Reweighted least squares with a Cauchy loss, starting from a sphere at the median distance.
  for (int iteration = 0; iteration < kIterationCount; ++iteration) {
    Eigen::Matrix3d normal_matrix = Eigen::Matrix3d::Zero();
    Eigen::Vector3d right_side = Eigen::Vector3d::Zero();
    for (const Eigen::Vector3d& point : points) {
      const double inverse_distance = 1 / point.norm();
      const Eigen::Vector3d bearing = inverse_distance * point;
      const double residual = inverse_distance - (iteration == 0 ? median : plane.dot(bearing));
      const double weight = 1 / (1 + std::pow(residual / (kRelativeTolerance * median), 2));
      normal_matrix += weight * bearing * bearing.transpose();
      right_side += weight * inverse_distance * bearing;
    }
    normal_matrix.diagonal().array() += kDamping * normal_matrix.trace();
    plane = normal_matrix.ldlt().solve(right_side);
  }
  return plane;
}

}  // namespace

ShutterCompensation::ShutterCompensation(const Camera& camera, const ShutterMotion& motion,
                                         std::span<const Eigen::Vector3d> points_in_cam)
    : intrinsics_(GetIntrinsics(camera)),
      size_px_(camera.width, camera.height),
      motion_(motion),
      residuals_(kProxyNodeCount, kProxyNodeCount, 0) {
  constexpr double kStddevNodes = 0.7, kOutlierFraction = 0.02;
  constexpr int kRadiusNodes = 3;
  constexpr double kPlaneWeight = 0.05;  // Far from all points, the residual decays to 0.
  if (points_in_cam.empty()) return;
  plane_ = FitInverseDistancePlane(points_in_cam);
  const auto compute_residual = [&](const Eigen::Vector3d& point) {
    return 1 / point.norm() - plane_.dot(point.normalized());
  };
  std::vector<double> residuals(points_in_cam.size());
  std::ranges::transform(points_in_cam, residuals.begin(), compute_residual);
  const double min_residual = ComputeQuantile(residuals, kOutlierFraction);
  const double max_residual = ComputeQuantile(residuals, 1 - kOutlierFraction);
  Image<double> weights(kProxyNodeCount, kProxyNodeCount, kPlaneWeight);
  for (const Eigen::Vector3d& point : points_in_cam) {
    const double residual = std::clamp(compute_residual(point), min_residual, max_residual);
    const Eigen::Array2d position = ComputeGridPosition(point);
    const Eigen::Array2i nearest_node = position.round().cast<int>();
    const Eigen::Array2i begin = (nearest_node - kRadiusNodes).max(0);
    const Eigen::Array2i end = (nearest_node + kRadiusNodes + 1).min(kProxyNodeCount);
    for (int y = begin.y(); y < end.y(); ++y) {
      for (int x = begin.x(); x < end.x(); ++x) {
        const double weight =
            std::exp(-0.5 * ((position - Eigen::Array2d(x, y)) / kStddevNodes).square().sum());
        residuals_(x, y) += weight * residual;
        weights(x, y) += weight;
      }
    }
  }
  for (size_t i = 0; i < weights.size(); ++i) residuals_[i] /= weights[i];
}

Eigen::Array2d ShutterCompensation::ComputeGridPosition(const Eigen::Vector3d& bearing) const {
  const Eigen::Array2d fraction = intrinsics_.ProjectPoint(bearing).array() / size_px_;
  if (!fraction.allFinite()) return Eigen::Array2d::Zero();
  return fraction.max(0).min(1) * (kProxyNodeCount - 1);
}

Eigen::Vector2d ShutterCompensation::ProjectDirection(const Eigen::Vector3d& direction) const {
  const Eigen::Vector3d bearing = direction.normalized();
  const Eigen::Array2d position = ComputeGridPosition(bearing);
  const Eigen::Array2i node = position.cast<int>().min(kProxyNodeCount - 2);
  const Eigen::Array2d fraction = position - node.cast<double>();
  const auto interpolate_row = [&](int y) {
    return std::lerp(residuals_(node.x(), y), residuals_(node.x() + 1, y), fraction.x());
  };
  const double inverse_distance =
      plane_.dot(bearing) +
      std::lerp(interpolate_row(node.y()), interpolate_row(node.y() + 1), fraction.y());
  // Scaling the translation instead of the bearing also represents a point at infinity.
  ShutterMotion scaled_motion = motion_;
  scaled_motion.translation *= std::max(0.0, inverse_distance);
  return ProjectWithRollingShutter(intrinsics_, static_cast<int>(size_px_.y()), scaled_motion,
                                   bearing);
}

std::vector<double> ShutterCompensation::GetInvariantParameters() const {
  const double distance = motion_.translation.norm();
  std::vector<double> parameters(motion_.rotation_rad.begin(), motion_.rotation_rad.end());
  for (const double value : motion_.translation.normalized()) parameters.push_back(value);
  for (const double value : plane_) parameters.push_back(distance * value);
  for (const double value : residuals_) parameters.push_back(distance * value);
  return parameters;
}

}  // namespace relievo

#include "sfm/mapping/lens_model.h"

#include <cmath>

namespace relievo {
namespace {

// Returns the undistorted normalized image coordinates of `point`, and their derivative.
Eigen::Vector2d NormalizePoint(Projection projection, const Eigen::Vector3d& point,
                               Eigen::Matrix<double, 2, 3>& jacobian) {
  const double x = point.x(), y = point.y(), z = point.z();
  if (projection == Projection::kEquirectangular) {
    const double radius2 = x * x + z * z, radius = std::sqrt(radius2);
    jacobian.row(0) = Eigen::RowVector3d(z, 0, -x) / radius2;
    jacobian.row(1) = Eigen::RowVector3d(-x * y, radius2, -z * y) / (radius * point.squaredNorm());
    return {std::atan2(x, z), std::atan2(y, radius)};
  }
  const double radius2 = x * x + y * y;
  if (projection == Projection::kEquidistant && radius2 > 1e-12 * z * z) {
    const double radius = std::sqrt(radius2), scale = std::atan2(radius, z) / radius;
    const double inverse_norm2 = 1 / point.squaredNorm();
    jacobian.leftCols<2>() = scale * Eigen::Matrix2d::Identity() + (z * inverse_norm2 - scale) /
                                                                       radius2 * point.head<2>() *
                                                                       point.head<2>().transpose();
    jacobian.col(2) = -inverse_norm2 * point.head<2>();
    return scale * point.head<2>();
  }
  const double inverse_z = 1 / z;
  const Eigen::Vector2d normalized = inverse_z * point.head<2>();
  jacobian << inverse_z * Eigen::Matrix2d::Identity(), -inverse_z * normalized;
  return normalized;
}

}  // namespace

Eigen::Vector2d ProjectWithJacobians(Projection projection, const double* parameters,
                                     const Eigen::Vector3d& point_in_cam,
                                     LensJacobians* jacobians) {
  using enum Calibration::ParameterIndex;
  Eigen::Matrix<double, 2, 3> projection_jacobian;
  const Eigen::Vector2d point = NormalizePoint(projection, point_in_cam, projection_jacobian);
  const double x = point.x(), y = point.y(), r2 = point.squaredNorm();
  const double k1 = parameters[kRadial1], k2 = parameters[kRadial2], k3 = parameters[kRadial3];
  const double p1 = parameters[kTangential1], p2 = parameters[kTangential2];
  const double radial_factor = 1 + r2 * (k1 + r2 * (k2 + r2 * k3));
  const Eigen::Vector2d tangential1(2 * x * y, r2 + 2 * y * y),
      tangential2(r2 + 2 * x * x, 2 * x * y);
  const Eigen::Vector2d distorted = radial_factor * point + p1 * tangential1 + p2 * tangential2;
  const Eigen::Vector2d aspect(1, 1 + parameters[kAspectRatio]);
  const Eigen::DiagonalMatrix<double, 2> focal_px(parameters[kFocalLength] * aspect);
  if (jacobians != nullptr) {
    const double radial_slope = 2 * (k1 + r2 * (2 * k2 + r2 * 3 * k3));
    const double mixed_term = radial_slope * x * y + 2 * (p1 * x + p2 * y);
    const Eigen::Matrix2d distortion_jacobian{
        {radial_factor + radial_slope * x * x + 2 * p1 * y + 6 * p2 * x, mixed_term},
        {mixed_term, radial_factor + radial_slope * y * y + 6 * p1 * y + 2 * p2 * x}};
    jacobians->point_in_cam = focal_px * distortion_jacobian * projection_jacobian;
    auto& columns = jacobians->calibration;
    columns.col(kFocalLength) = aspect.cwiseProduct(distorted);
    columns.col(kRadial1) = focal_px * point * r2;
    columns.col(kRadial2) = columns.col(kRadial1) * r2;
    columns.col(kRadial3) = columns.col(kRadial2) * r2;
    columns.col(kAspectRatio) << 0, parameters[kFocalLength] * distorted.y();
    columns.middleCols<2>(kPrincipalOffsetX).setIdentity();
    columns.col(kTangential1) = focal_px * tangential1;
    columns.col(kTangential2) = focal_px * tangential2;
    columns.col(kReadoutTime).setZero();
  }
  return focal_px * distorted + Eigen::Vector2d(parameters + kPrincipalOffsetX);
}

}  // namespace relievo

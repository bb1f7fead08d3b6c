#include <Eigen/LU>
#include <cmath>
#include <numbers>
#include <ranges>
#include <utility>

#include "relievo/core/camera.h"

namespace relievo {
namespace {

// Below this radius, every projection but the equirectangular one is linear.
constexpr double kMinRadius = 1e-10;

// Returns the undistorted normalized image coordinates of `point`, or NaN if it has none.
[[gnu::noinline]] Eigen::Vector2d ApplyProjection(const CameraIntrinsics& intrinsics,
                                                  const Eigen::Vector3d& point) {
  const auto [first_parameter, second_parameter] = intrinsics.projection_parameters;
  const double radius2 = point.head<2>().squaredNorm(), z = point.z();
  const auto divide_by = [&](double denominator) -> Eigen::Vector2d {
    return point.head<2>() / (denominator > 0 ? denominator : NAN);
  };
  switch (intrinsics.projection) {
    case Projection::kPerspective:
      return divide_by(z);
    case Projection::kEquidistant: {
      const double radius = std::sqrt(radius2);
      return divide_by(radius > kMinRadius * std::abs(z) ? radius / std::atan2(radius, z) : z);
    }
    case Projection::kEquirectangular:
      return {std::atan2(point.x(), z), std::atan2(point.y(), std::hypot(point.x(), z))};
    case Projection::kFieldOfView: {
      const double omega = first_parameter, radius = std::sqrt(radius2);
      if (std::abs(omega) < kMinRadius) return divide_by(z);
      const double slope = 2 * std::tan(omega / 2);
      return divide_by(radius > kMinRadius * std::abs(z)
                           ? radius * omega / std::atan2(radius * slope, z)
                           : z * omega / slope);
    }
    case Projection::kDivision:
      return divide_by((z + std::sqrt(z * z - 4 * first_parameter * radius2)) / 2);
    case Projection::kExtendedUnified: {
      const double alpha = first_parameter;
      const double distance = std::sqrt(second_parameter * radius2 + z * z);
      // Beyond this bound the projection folds back.
      if (alpha > 0.5 && z < -distance * (1 - alpha) / alpha) return divide_by(NAN);
      return divide_by(alpha * distance + (1 - alpha) * z);
    }
  }
  std::unreachable();
}

// Inverts `ApplyProjection`, up to scale. The result has a NaN if `point` has no direction.
Eigen::Vector3d InvertProjection(const CameraIntrinsics& intrinsics, const Eigen::Vector2d& point) {
  const auto [first_parameter, second_parameter] = intrinsics.projection_parameters;
  const double radius = std::max(point.norm(), kMinRadius);
  const auto append_z = [&](double z) { return Eigen::Vector3d(point.x(), point.y(), z); };
  switch (intrinsics.projection) {
    case Projection::kPerspective:
      return append_z(1);
    case Projection::kEquidistant:
      return append_z(radius < std::numbers::pi ? radius / std::tan(radius) : NAN);
    case Projection::kEquirectangular:
      return {std::cos(point.y()) * std::sin(point.x()), std::sin(point.y()),
              std::cos(point.y()) * std::cos(point.x())};
    case Projection::kFieldOfView: {
      const double omega = std::abs(first_parameter);
      if (omega < kMinRadius) return append_z(1);
      return append_z(radius * omega < std::numbers::pi
                          ? 2 * std::tan(omega / 2) * radius / std::tan(radius * omega)
                          : NAN);
    }
    case Projection::kDivision: {
      const double term = first_parameter * radius * radius;
      return append_z(term < 1 ? 1 + term : NAN);
    }
    case Projection::kExtendedUnified: {
      const double alpha = first_parameter, term = second_parameter * radius * radius;
      return append_z((1 - alpha * alpha * term) /
                      (alpha * std::sqrt(1 - (2 * alpha - 1) * term) + 1 - alpha));
    }
  }
  std::unreachable();
}

Eigen::Vector2d ApplyDistortion(const CameraIntrinsics& intrinsics, const Eigen::Vector2d& point) {
  const auto evaluate_polynomial = [r2 = point.squaredNorm()](const auto& coefficients) {
    double sum = 0;
    for (const double coefficient : coefficients | std::views::reverse)
      sum = (sum + coefficient) * r2;
    return 1 + sum;
  };
  const Eigen::Vector2d radial_point = point * (evaluate_polynomial(intrinsics.radial) /
                                                evaluate_polynomial(intrinsics.radial_denominator));
  const Eigen::Vector2d& base = intrinsics.is_distortion_sequential ? radial_point : point;
  const double r2 = base.squaredNorm(), two_xy = 2 * base.x() * base.y();
  const auto [p1, p2] = intrinsics.tangential;
  const std::array<double, 4>& prism = intrinsics.thin_prism;
  return {radial_point.x() + p1 * two_xy + p2 * (r2 + 2 * base.x() * base.x()) +
              r2 * (prism[0] + r2 * prism[2]),
          radial_point.y() + p2 * two_xy + p1 * (r2 + 2 * base.y() * base.y()) +
              r2 * (prism[1] + r2 * prism[3])};
}

// Newton's method with a forward-difference Jacobian.
std::optional<Eigen::Vector2d> InvertDistortion(const CameraIntrinsics& intrinsics,
                                                const Eigen::Vector2d& target) {
  constexpr int kMaxIterationCount = 30;
  constexpr double kStepSize = 1e-7;
  Eigen::Vector2d point = target;
  for (int iteration = 0; iteration < kMaxIterationCount; ++iteration) {
    const Eigen::Vector2d distorted_point = ApplyDistortion(intrinsics, point);
    if ((distorted_point - target).squaredNorm() < 1e-22) return point;
    Eigen::Matrix2d jacobian;
    for (int axis = 0; axis < 2; ++axis) {
      jacobian.col(axis) =
          (ApplyDistortion(intrinsics, point + kStepSize * Eigen::Vector2d::Unit(axis)) -
           distorted_point) /
          kStepSize;
    }
    if (!(jacobian.determinant() > 0 && jacobian.trace() > 0)) return std::nullopt;
    point -= jacobian.inverse() * (distorted_point - target);
  }
  return std::nullopt;
}

}  // namespace

// The common case is inlined, since orthomosaics project up to three points per cell.
[[gnu::flatten]] Eigen::Vector2d CameraIntrinsics::ProjectPoint(
    const Eigen::Vector3d& point_in_cam) const {
  const bool is_normalized = projection == Projection::kPerspective && point_in_cam.z() == 1;
  return ApplyDistortion(*this, is_normalized ? Eigen::Vector2d(point_in_cam.head<2>())
                                              : ApplyProjection(*this, point_in_cam))
             .cwiseProduct(focal_length_px) +
         principal_point_px;
}

std::optional<Eigen::Vector3d> ComputeBearing(const CameraIntrinsics& intrinsics,
                                              const Eigen::Vector2d& pixel) {
  const std::optional<Eigen::Vector2d> point = InvertDistortion(
      intrinsics,
      (pixel - intrinsics.principal_point_px).cwiseQuotient(intrinsics.focal_length_px));
  if (!point) return std::nullopt;
  const Eigen::Vector3d direction = InvertProjection(intrinsics, *point);
  if (!direction.allFinite()) return std::nullopt;
  return direction.normalized();
}

std::optional<Eigen::Vector2d> Unproject(const CameraIntrinsics& intrinsics,
                                         const Eigen::Vector2d& pixel) {
  const std::optional<Eigen::Vector3d> bearing = ComputeBearing(intrinsics, pixel);
  if (!bearing || !(bearing->z() > 0)) return std::nullopt;
  return bearing->hnormalized();
}

}  // namespace relievo

#include "relievo/geo/local_tangent_plane.h"

#include <array>
#include <cmath>
#include <vector>

#include "geo/crs/proj_handles.h"
#include "relievo/core/error.h"

namespace relievo {
namespace {

// Converts WGS 84 longitude, latitude and height to Earth-centered, Earth-fixed (ECEF) coordinates
// for PJ_FWD, and the reverse for PJ_INV.
void ConvertGeodeticEcef(PJ_DIRECTION direction, std::span<Eigen::Vector3d> points) {
  const ProjContext context = CreateProjContext();
  const ProjObject conversion(
      proj_create(context.get(),
                  "+proj=pipeline +step +proj=unitconvert +xy_in=deg +xy_out=rad +step +proj=cart "
                  "+ellps=WGS84"));
  for (Eigen::Vector3d& point : points)
    point = Eigen::Vector3d(
        proj_trans(conversion.get(), direction, proj_coord(point.x(), point.y(), point.z(), 0)).v);
}

}  // namespace

Eigen::Vector3d RoundOrigin(const Eigen::Vector3d& position) {
  constexpr double kOriginStep = 10;
  return kOriginStep * (position.array().isNaN().select(0, position) / kOriginStep).array().round();
}

LocalTangentPlane::LocalTangentPlane(const Crs& projected_crs,
                                     const Eigen::Vector3d& approximate_origin) {
  const Eigen::Vector3d origin = RoundOrigin(approximate_origin);
  // The second point gives the direction of grid north.
  std::array<Eigen::Vector3d, 2> points = {origin, origin + Eigen::Vector3d::UnitY()};
  ReprojectPoints(projected_crs, GetWgs84Crs(), points);
  origin_wgs84_ = points[0];
  if (!origin_wgs84_.allFinite())
    throw Error("position ({}, {}) is outside {}", origin.x(), origin.y(), projected_crs.name);
  ConvertGeodeticEcef(PJ_FWD, points);
  origin_ecef_ = points[0];
  const Eigen::Array2d lon_lat_rad = origin_wgs84_.head<2>() * M_PI / 180;
  const Eigen::Vector3d east(-std::sin(lon_lat_rad[0]), std::cos(lon_lat_rad[0]), 0);
  const Eigen::Vector3d up(std::cos(lon_lat_rad[1]) * east.y(),
                           -std::cos(lon_lat_rad[1]) * east.x(), std::sin(lon_lat_rad[1]));
  grid_convergence_rad_ = std::atan2((points[1] - origin_ecef_).dot(east),
                                     (points[1] - origin_ecef_).dot(up.cross(east)));
  Eigen::Matrix3d enu_from_ecef;
  enu_from_ecef << east.transpose(), up.cross(east).transpose(), up.transpose();
  local_from_ecef_ = local_from_enu() * enu_from_ecef;
}

Eigen::Quaterniond LocalTangentPlane::local_from_enu() const {
  return Eigen::Quaterniond(Eigen::AngleAxisd(grid_convergence_rad_, Eigen::Vector3d::UnitZ()));
}

Eigen::Isometry3d LocalTangentPlane::ecef_from_local() const {
  Eigen::Isometry3d transform(local_from_ecef_.transpose());
  transform.translation() = origin_ecef_;
  return transform;
}

void LocalTangentPlane::TransformFromCrs(const Crs& crs, std::span<Eigen::Vector3d> points) const {
  ReprojectPoints(crs, GetWgs84Crs(), points);
  std::vector<bool> has_height;
  for (Eigen::Vector3d& point : points) {
    has_height.push_back(!std::isnan(point.z()));
    if (!has_height.back()) point.z() = origin_wgs84_.z();
  }
  ConvertGeodeticEcef(PJ_FWD, points);
  for (size_t i = 0; i < points.size(); ++i) {
    points[i] = local_from_ecef_ * (points[i] - origin_ecef_);
    if (!has_height[i]) points[i].z() = NAN;
  }
}

std::optional<MapFrame> LocalTangentPlane::FitMapFrame(const Crs& source_crs, const Crs& target_crs,
                                                       double radius_m,
                                                       const std::optional<Crs>& height_crs) const {
  // Samples a 5x5x5 lattice whose first point is the origin.
  std::vector<Eigen::Vector3d> local_points, target_points;
  constexpr std::array kLatticeSteps = {0.0, -1.0, -0.5, 0.5, 1.0};
  for (int i = 0; i < 125; ++i) {
    local_points.emplace_back(radius_m * Eigen::Vector3d(kLatticeSteps[i % 5],
                                                         kLatticeSteps[i / 5 % 5],
                                                         kLatticeSteps[i / 25] / 4));
    target_points.emplace_back(origin_ecef_ + local_from_ecef_.transpose() * local_points.back());
  }
  ConvertGeodeticEcef(PJ_INV, target_points);
  std::vector<Eigen::Vector3d> height_points = target_points;
  // Returning to `source_crs` first cancels the error of the transformation to WGS 84.
  ReprojectPoints(GetWgs84Crs(), source_crs, target_points);
  ReprojectPoints(source_crs, target_crs, target_points);
  if (height_crs) {
    ReprojectPoints(GetWgs84Crs(), *height_crs, height_points);
    if (!ReprojectPointsWithHeights(*height_crs, target_crs, height_points)) return std::nullopt;
    for (size_t i = 0; i < target_points.size(); ++i) target_points[i].z() = height_points[i].z();
  }
  if (!target_points[0].allFinite()) throw Error("the survey area is outside {}", target_crs.name);

  MapFrame frame;
  const double offset_step = target_crs.is_geographic ? 1e-4 : 1;
  frame.offset << (target_points[0].head<2>() / offset_step).array().round() * offset_step,
      std::round(target_points[0].z());
  for (Eigen::Vector3d& point : target_points) {
    point -= frame.offset;
    if (target_crs.is_geographic) point.x() = std::remainder(point.x(), 360);
  }
  const Eigen::Matrix3d jacobian =
      QuadraticTransform::FitToPoints(local_points, target_points).LinearizeAt({0, 0, 0}).linear();
  if (!(jacobian.determinant() > 0))
    throw Error("{} has left-handed axes, or does not cover the survey area", target_crs.name);
  frame.meters_per_unit << jacobian.topLeftCorner<2, 2>().rowwise().norm().cwiseInverse(),
      target_crs.meters_per_height_unit;
  // A projection with a scale error below 2% keeps its nominal unit, so that pixel sizes are round
  // numbers.
  if (!target_crs.is_geographic &&
      (frame.meters_per_unit.head<2>().array() / target_crs.meters_per_unit - 1).abs().maxCoeff() <
          0.02)
    frame.meters_per_unit.head<2>().setConstant(target_crs.meters_per_unit);
  for (Eigen::Vector3d& point : target_points) point.array() *= frame.meters_per_unit.array();
  frame.map_from_model = QuadraticTransform::FitToPoints(local_points, target_points);
  frame.model_from_map = QuadraticTransform::FitToPoints(target_points, local_points);
  return frame;
}

}  // namespace relievo

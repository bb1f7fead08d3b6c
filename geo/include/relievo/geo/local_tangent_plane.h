#pragma once

#include <Eigen/Geometry>
#include <optional>
#include <span>

#include "relievo/geo/crs.h"
#include "relievo/geo/map_frame.h"

namespace relievo {

// Rounds each coordinate to a multiple of 10 units, and replaces NaN with 0.
Eigen::Vector3d RoundOrigin(const Eigen::Vector3d& position);

// A Cartesian frame tangent to the WGS 84 ellipsoid, in meters, with z up and y along grid north.
// Reconstruction uses this frame because a map projection has a scale error and ignores the
// curvature of the Earth.
class LocalTangentPlane {
 public:
  // The origin is `approximate_origin`, given in `projected_crs`, rounded to a multiple of 10
  // units. Throws if it is outside `projected_crs`.
  LocalTangentPlane(const Crs& projected_crs, const Eigen::Vector3d& approximate_origin);

  // Transforms `points` from `crs` to this frame. Heights are treated as ellipsoidal regardless of
  // their datum; a NaN height stays NaN.
  void TransformFromCrs(const Crs& crs, std::span<Eigen::Vector3d> points) const;

  // Fits the transform to `target_crs` for a model within `radius_m` of the origin, whose reference
  // positions came from `source_crs`. If `height_crs` is set, heights are converted from its datum,
  // and the result is nullopt if PROJ cannot do so.
  std::optional<MapFrame> FitMapFrame(const Crs& source_crs, const Crs& target_crs, double radius_m,
                                      const std::optional<Crs>& height_crs) const;

  // Rotation from east-north-up (ENU) axes to this frame.
  Eigen::Quaterniond local_from_enu() const;

  Eigen::Isometry3d ecef_from_local() const;

  // Longitude and latitude in degrees, and height in meters.
  const Eigen::Vector3d& origin_wgs84() const { return origin_wgs84_; }

 private:
  Eigen::Vector3d origin_wgs84_;
  Eigen::Vector3d origin_ecef_;
  Eigen::Matrix3d local_from_ecef_;  // Rotation only.
  double grid_convergence_rad_ = 0;
};

}  // namespace relievo

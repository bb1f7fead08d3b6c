#include "pipeline/control/control_frame.h"

#include <cmath>

#include "relievo/core/error.h"
#include "relievo/core/point_statistics.h"
#include "relievo/geo/crs_disambiguation.h"
#include "relievo/geo/local_tangent_plane.h"

namespace relievo {
namespace {

// The frame is that of the model, so that an adjusted model has the residuals of its report.
ControlFrame ConvertToRunFrame(const Crs& crs, std::vector<Eigen::Vector3d> positions,
                               const RunGeoreference& run) {
  const MapFrame& map_frame = *run.frame.map_frame;
  // Known poses may be in feet.
  const double meters_per_unit =
      map_frame.map_from_model.LinearizeAt(Eigen::Vector3d::Zero()).linear().col(2).norm();
  ReprojectPoints(crs, *run.crs, positions);
  for (Eigen::Vector3d& position : positions) {
    const bool has_height = !std::isnan(position.z());
    if (!has_height) position.z() = map_frame.offset.z();
    position = meters_per_unit * run.frame.OutputToModel(position);
    if (!has_height) position.z() = NAN;
  }
  return {positions,
          Sim3{.scale = meters_per_unit, .translation = -meters_per_unit * run.frame.origin}};
}

ControlFrame ConvertToCartesianFrame(const Crs& crs, std::vector<Eigen::Vector3d> positions,
                                     const RunGeoreference& run) {
  Eigen::Vector3d center = ComputeMedianPoint(positions);
  if (crs.is_local) {
    if (run.crs && run.crs->is_local) return ConvertToRunFrame(crs, positions, run);
    for (Eigen::Vector3d& position : positions)
      position = (position - RoundOrigin(center)) * crs.meters_per_unit;
    return {positions};
  }
  const Eigen::Vector3d center_wgs84 = ToWgs84(crs, center);
  if (!center_wgs84.head<2>().allFinite())
    throw Error("the coordinates ({}, {}) are outside {}", center.x(), center.y(), crs.name);
  const std::optional<Eigen::Vector3d> run_wgs84 = ConvertModelPointToWgs84(run, run.frame.origin);
  if (run_wgs84 && IsInSameArea(center_wgs84, *run_wgs84))
    return ConvertToRunFrame(crs, positions, run);
  const Crs projected_crs = crs.is_geographic ? GetUtmCrs(center_wgs84.x(), center_wgs84.y()) : crs;
  ReprojectPoints(crs, projected_crs, {&center, 1});
  LocalTangentPlane(projected_crs, center).TransformFromCrs(crs, positions);
  return {positions};
}

}  // namespace

std::optional<Eigen::Vector3d> ConvertModelPointToWgs84(const RunGeoreference& run,
                                                        const Eigen::Vector3d& point) {
  if (!run.crs || run.crs->is_local) return std::nullopt;
  const MapFrame& map_frame = *run.frame.map_frame;
  return ToWgs84(*run.crs, map_frame.MapToCrs(map_frame.map_from_model(point - run.frame.origin)));
}

ControlFrame ComputeControlFrame(const Crs& crs, std::span<const Marker> markers,
                                 const RunGeoreference& run) {
  std::vector<Eigen::Vector3d> positions;
  for (const Marker& marker : markers) {
    if (marker.role != Marker::Role::kScaleBarEnd) positions.push_back(marker.position);
  }
  const ControlFrame converted =
      positions.empty() ? ControlFrame() : ConvertToCartesianFrame(crs, positions, run);
  ControlFrame frame{.frame_from_model = converted.frame_from_model};
  auto position = converted.positions_m.begin();
  for (const Marker& marker : markers) {
    if (marker.role == Marker::Role::kScaleBarEnd) {
      frame.positions_m.emplace_back(Eigen::Vector3d::Constant(NAN));
    } else if (!frame.positions_m.emplace_back(*position++).head<2>().allFinite()) {
      throw Error("the coordinates of {} are outside {}", marker.label, crs.name);
    }
  }
  return frame;
}

}  // namespace relievo

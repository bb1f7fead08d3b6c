#include "relievo/geo/globe_frame.h"

#include <algorithm>
#include <vector>

#include "relievo/core/error.h"
#include "relievo/geo/local_tangent_plane.h"

namespace relievo {
namespace {

// Returns WGS 84 longitudes, latitudes and ellipsoidal heights.
std::vector<Eigen::Vector3d> ConvertToWgs84Ellipsoid(const Crs& crs, HeightDatum height_datum,
                                                     std::vector<Eigen::Vector3d> points,
                                                     Progress& progress) {
  const Crs wgs84 = GetWgs84Crs(), wgs84_3d = AddVerticalCrs(wgs84, "");
  std::vector<Eigen::Vector3d> height_points = points;
  ReprojectPoints(crs, wgs84, points);
  if (!std::ranges::all_of(points, [](const Eigen::Vector3d& point) { return point.allFinite(); }))
    throw Error("cannot transform the model from {} to WGS 84", crs.name);
  if (crs.height_datum != HeightDatum::kUnknown) {
    height_datum = crs.height_datum;
    if (ReprojectPointsWithHeights(crs, wgs84_3d, height_points)) {
      for (size_t i = 0; i < points.size(); ++i) points[i].z() = height_points[i].z();
      return points;
    }
  }
  if (height_datum == HeightDatum::kEllipsoid) return points;
  if (!ReprojectPointsWithHeights(AddVerticalCrs(wgs84, "EPSG:5773"), wgs84_3d, points))
    throw Error("cannot convert the heights to the ellipsoid: PROJ lacks the EGM96 grid");
  if (height_datum == HeightDatum::kRelative) {
    progress.LogWarning("the heights are relative, so the model will not meet a globe's terrain");
  } else {
    progress.LogInfo("the heights are taken to be above the EGM96 geoid");
  }
  return points;
}

}  // namespace

GlobeFrame FitGlobeFrame(const Crs& crs, HeightDatum height_datum, const MapFrame& map_frame,
                         Progress& progress) {
  constexpr double kLatticeSpacingM = 500;
  // A 3x3x3 lattice whose first point is the origin.
  constexpr std::array kLatticeSteps = {0.0, -1.0, 1.0};
  std::vector<Eigen::Vector3d> map_points, points;
  for (int i = 0; i < 27; ++i) {
    map_points.emplace_back(kLatticeSpacingM * Eigen::Vector3d(kLatticeSteps[i % 3],
                                                               kLatticeSteps[i / 3 % 3],
                                                               kLatticeSteps[i / 9]));
    points.push_back(map_frame.MapToCrs(map_points.back()));
  }
  points = ConvertToWgs84Ellipsoid(crs, height_datum, points, progress);
  const Crs wgs84 = GetWgs84Crs(), utm_crs = GetUtmCrs(points[0].x(), points[0].y());
  Eigen::Vector3d origin = points[0];
  ReprojectPoints(wgs84, utm_crs, {&origin, 1});
  const LocalTangentPlane tangent_plane(utm_crs, origin);
  tangent_plane.TransformFromCrs(wgs84, points);
  return {QuadraticTransform::FitToPoints(map_points, points), tangent_plane.ecef_from_local()};
}

}  // namespace relievo

#include "pipeline/measure/shapes.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "relievo/core/error.h"
#include "relievo/geo/boundary.h"
#include "relievo/geo/local_tangent_plane.h"

namespace relievo {
namespace {

bool IsWithinDegreeRange(const PolygonRing& ring) {
  return std::ranges::all_of(
      ring, [](const Eigen::Vector2d& vertex) { return vertex.cwiseAbs().maxCoeff() <= 360; });
}

// GeoJSON is WGS 84 by default, but people also save the coordinates of their map in it.
std::vector<PolygonRing> ReprojectToSurface(std::vector<PolygonRing> rings, const Crs& declared_crs,
                                            const std::string& source_name,
                                            const SurfaceSource& source) {
  const bool is_on_earth = source.crs() && !source.crs()->is_local;
  if (declared_crs.is_geographic &&
      !(is_on_earth && std::ranges::all_of(rings, IsWithinDegreeRange)))
    return rings;
  if (source.crs() && source.crs()->is_local == declared_crs.is_local)
    return ReprojectRings(rings, declared_crs, *source.crs());
  if (declared_crs.is_local && !source.crs()) return rings;
  throw Error("{} is in {}, which has no known relation to the coordinates of {}", source_name,
              declared_crs.name, source.path().string());
}

}  // namespace

std::vector<MeasuredShape> TransformShapes(std::span<const GeoJsonShape> shapes,
                                           const std::string& crs_text,
                                           const std::string& source_name,
                                           const SurfaceSource& source) {
  std::vector<PolygonRing> rings;
  for (const GeoJsonShape& shape : shapes) {
    rings.append_range(shape.outlines);
    rings.append_range(shape.holes);
  }
  rings =
      ReprojectToSurface(std::move(rings), ParseCrsCandidates(crs_text)[0], source_name, source);
  std::vector<MeasuredShape> transformed_shapes;
  auto ring = rings.begin();
  for (const GeoJsonShape& shape : shapes) {
    const auto first_hole = ring + std::ssize(shape.outlines);
    const auto end = first_hole + std::ssize(shape.holes);
    transformed_shapes.push_back({{ring, first_hole}, {first_hole, end}});
    ring = end;
  }
  return transformed_shapes;
}

Eigen::AlignedBox2d ComputeShapeBounds(std::span<const MeasuredShape> shapes) {
  constexpr double kRelativeMargin = 0.25;
  Eigen::AlignedBox2d bounds;
  for (const MeasuredShape& shape : shapes) {
    Eigen::AlignedBox2d shape_bounds;
    for (const PolygonRing& ring : shape.outlines) {
      for (const Eigen::Vector2d& vertex : ring) {
        if (vertex.allFinite()) shape_bounds.extend(vertex);
      }
    }
    if (shape_bounds.isEmpty()) continue;
    const auto margin =
        Eigen::Vector2d::Constant(kRelativeMargin * shape_bounds.sizes().maxCoeff());
    bounds.extend(shape_bounds.min() - margin).extend(shape_bounds.max() + margin);
  }
  return bounds;
}

void SetShapeScales(const std::optional<Crs>& crs, const HeightField& surface,
                    std::span<MeasuredShape> shapes) {
  if (!crs || crs->is_local) {
    for (MeasuredShape& shape : shapes) shape.meters_from_map *= crs ? crs->meters_per_unit : 1;
    return;
  }
  const double step = crs->is_geographic ? 1e-4 : 10;
  std::vector<Eigen::Vector3d> points;
  for (const MeasuredShape& shape : shapes) {
    const Eigen::Vector2d center = ComputeShapeBounds({&shape, 1}).center();
    const float height_m = SampleHeights(surface, {&center, 1})[0];
    const double height = std::isnan(height_m) ? 0 : height_m / crs->meters_per_height_unit;
    for (const auto& [dx, dy] : {std::pair(0.0, 0.0), {step, 0.0}, {0.0, step}})
      points.emplace_back(center.x() + dx, center.y() + dy, height);
  }
  // Only distances are used, so any Cartesian frame serves.
  LocalTangentPlane(GetUtmCrs(0, 0), {500'000, 0, 0}).TransformFromCrs(*crs, points);
  for (size_t i = 0; i < shapes.size(); ++i) {
    const Eigen::Vector3d x_axis = (points[3 * i + 1] - points[3 * i]) / step;
    const Eigen::Vector3d y_axis = (points[3 * i + 2] - points[3 * i]) / step;
    const double x_length = x_axis.norm();
    shapes[i].meters_from_map << x_length, x_axis.dot(y_axis) / x_length, 0,
        x_axis.cross(y_axis).norm() / x_length;
  }
}

}  // namespace relievo

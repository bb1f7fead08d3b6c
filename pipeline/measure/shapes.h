#pragma once

#include <Eigen/Geometry>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "pipeline/measure/surface_source.h"
#include "relievo/geo/measurement.h"
#include "relievo/io/geojson.h"

// Relates the shapes of a GeoJSON file to a surface.
namespace relievo {

// Returns `shapes`, whose file declares `crs_text`, in the coordinates of `source`. A vertex that
// cannot be transformed is NaN.
std::vector<MeasuredShape> TransformShapes(std::span<const GeoJsonShape> shapes,
                                           const std::string& crs_text,
                                           const std::string& source_name,
                                           const SurfaceSource& source);

// Returns the bounds of the finite vertices, with a margin for the ground around each shape.
Eigen::AlignedBox2d ComputeShapeBounds(std::span<const MeasuredShape> shapes);

// Sets each shape's `meters_from_map`, which gives distances on the ground: without the scale error
// of the projection, and at the height of `surface`.
void SetShapeScales(const std::optional<Crs>& crs, const HeightField& surface,
                    std::span<MeasuredShape> shapes);

}  // namespace relievo

#pragma once

#include <Eigen/Core>
#include <span>
#include <vector>

#include "relievo/core/image.h"
#include "relievo/core/map_grid.h"

// Geometry of lines and closed rings in map units.

namespace relievo {

// Positive for a counterclockwise `ring`.
double ComputeSignedRingArea(const PolygonRing& ring);

double ComputeLineLengthM(const PolygonRing& line, const Eigen::Matrix2d& meters_from_map);

struct LineSample {
  Eigen::Vector2d position;
  Eigen::Vector2d right_normal;  // 1 m long, in map units.
  double distance_m;
};

// Returns samples at the multiples of `spacing_m` along `line`, and at its end.
std::vector<LineSample> SampleLine(const PolygonRing& line, const Eigen::Matrix2d& meters_from_map,
                                   double spacing_m);

// Returns the exact fraction of each cell that is inside `outlines` and outside `holes`, which must
// not intersect each other or themselves.
Image<double> ComputeCellCoverage(std::span<const PolygonRing> outlines,
                                  std::span<const PolygonRing> holes, const MapGrid& grid);

}  // namespace relievo

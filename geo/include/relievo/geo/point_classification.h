#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <span>

#include "relievo/core/image.h"
#include "relievo/core/map_grid.h"
#include "relievo/geo/map_plan.h"

// Clipping and ground classification of the points of a LAS file. Positions are in map space.

namespace relievo {

// The values are the ASPRS LAS class codes.
enum class PointClass : uint8_t { kNeverClassified = 0, kNonGround = 1, kGround = 2 };

// Classifies a point by its height above the ground of `plan`. A null `plan` gives
// kNeverClassified.
PointClass ClassifyPoint(const MapPlan* plan, const Eigen::Vector3d& point_in_map);

// A rasterized boundary for constant-time point-in-polygon tests.
class BoundaryMask {
 public:
  // The raster subdivides the coarse grid of `plan` or, if `plan` is null, spans `boundary`.
  BoundaryMask(std::span<const PolygonRing> boundary, const MapPlan* plan);

  // Returns true for every point if the boundary is empty.
  bool Contains(const Eigen::Vector3d& point_in_map) const;

 private:
  bool has_boundary_;
  MapGrid grid_;
  Image<uint8_t> is_inside_;
};

}  // namespace relievo

#pragma once

#include <Eigen/Geometry>

#include "relievo/core/map_grid.h"
#include "relievo/core/view.h"
#include "relievo/geo/map_plan.h"

namespace relievo {

// A view in map space. `cam_from_map` is affine, so it is accurate only near the linearization
// point, which defaults to the camera center.
struct MapView {
  // Rays farther from nadir observe mostly distant ground, at a coarse GSD.
  static constexpr double kMinNadirCosine = 0.35;

  MapView(const MapSource& source, int view_index, const Eigen::Vector3d& linearization_point);
  MapView(const MapSource& source, int view_index);

  // Returns the cosine of the angle between the vertical and the ray from a point to the camera.
  double ComputeNadirCosine(const Eigen::Vector3d& point_in_map) const {
    return (center - point_in_map).normalized().z();
  }

  PinholeCamera camera;
  Eigen::Affine3d cam_from_map;  // To meters.
  Eigen::Vector3d center;        // Projection center.
};

// Returns the bounding box of the footprint of `view` on the horizontal plane at `plane_height_m`.
Eigen::AlignedBox2d ComputeFootprintBounds(const MapView& view, double plane_height_m);

// Returns the cells of `grid` that intersect `bounds_in_map`.
Eigen::AlignedBox2i FindIntersectingCells(const MapGrid& grid,
                                          const Eigen::AlignedBox2d& bounds_in_map);

}  // namespace relievo

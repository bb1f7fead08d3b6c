#pragma once

#include <Eigen/Geometry>

#include "relievo/core/image.h"
#include "relievo/core/map_grid.h"
#include "relievo/geo/map_plan.h"
#include "relievo/geo/orthomosaic.h"

namespace relievo {

// The rectification surface of one tile, with a margin that contains the objects that may occlude
// it.
struct DsmWindow {
  DsmWindow(const MapPlan& plan, int tile_index, const DsmTileReader& read_dsm_tile);

  // `x` and `y` are in cells of this window.
  Eigen::Vector3d CellToMapPoint(double x, double y, float height_m) const {
    const Eigen::Vector2d position = grid.CellToMapPosition({x, y});
    return {position.x(), position.y(), height_m};
  }

  Eigen::AlignedBox2i box;       // The window, in cells of the DSM grid.
  Eigen::AlignedBox2i tile_box;  // The tile, in cells of this window.
  MapGrid grid;
  Image<float> heights;
  Image<float> dilated_heights;  // Dilated by 2 cells, the uncertainty of a roof edge.
};

}  // namespace relievo

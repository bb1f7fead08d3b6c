#pragma once

#include <cstdint>
#include <functional>

#include "relievo/core/image.h"
#include "relievo/core/map_grid.h"
#include "relievo/geo/map_plan.h"

namespace relievo {

// Resolution and coverage of a map, for the report.
struct MapStatistics {
  MapGrid coarse_grid;            // In map space.
  Image<uint8_t> overlap_counts;  // Number of views of each coarse cell.
  double ortho_pixel_size_m = 0, dsm_cell_size_m = 0, gsd_m = 0;
  double area_m2 = 0;
  double contour_interval_m = 0;
  double measured_fraction = 0;  // Fraction of the DSM that is not interpolated.
  double covered_fraction = 0;   // Orthomosaic coverage of the area with at least 3 views.
};

// Computes every field except `contour_interval_m`. `read_ortho_tile` returns the result of
// `ComputeOrthoTile`.
MapStatistics ComputeMapStatistics(
    const MapPlan& plan, const std::function<ColorImage(int tile_index)>& read_ortho_tile);

}  // namespace relievo

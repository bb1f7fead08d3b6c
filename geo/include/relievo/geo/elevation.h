#pragma once

#include <Eigen/Core>

#include "relievo/core/image.h"
#include "relievo/geo/map_plan.h"

// The digital surface model (DSM), the digital terrain model (DTM) and the input of contouring.

namespace relievo {

// Returns the height of the highest surface in each cell of a tile. Holes are filled, so no cell is
// NaN.
Image<float> ComputeDsmTile(const MapSource& source, const MapPlan& plan, int tile_index);

// Sets the cells of `dsm` outside the mapped area to NaN. `dsm` is a window of the DSM grid that
// starts at `first_cell`.
Image<float> MaskDsmTile(const MapPlan& plan, const Eigen::Vector2i& first_cell, Image<float> dsm);

// Returns the DTM under `dsm`, a window of the DSM grid that starts at `first_cell`. Cells outside
// the mapped area are NaN.
Image<float> ComputeDtmTile(const MapPlan& plan, const Eigen::Vector2i& first_cell,
                            Image<float> dsm);

// Returns the ground heights on the coarse grid, low-pass filtered at a scale of about 1 m for
// contouring. Cells outside the mapped area are NaN.
Image<float> SmoothGroundHeights(const MapPlan& plan);

// Returns 1, 2 or 5 times a power of ten that is at least `min_interval` and divides the range of
// `heights` into at most about 20 levels. The unit is that of `heights`.
double SelectContourInterval(const Image<float>& heights, double min_interval);

}  // namespace relievo

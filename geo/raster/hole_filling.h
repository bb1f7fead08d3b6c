#pragma once

#include <Eigen/Geometry>
#include <cstdint>

#include "relievo/core/image.h"

// Interpolation of the holes of a surface model, in which NaN is no data.

namespace relievo {

// Points whose standard deviation exceeds this many DSM cells come from a coarse matching level.
inline constexpr float kMaxPreciseStddevCells = 1.5F;
// Bounds the inverse-variance weight of a point.
inline constexpr float kMinStddevCells = 0.25F;

// Bridges the gaps of up to 2 * `radius_cells` between `heights`: a cell in a gap is raised if it
// is NaN or more than `tolerance_m` lower. Foliage matches only in patches.
void CloseCanopyGaps(int radius_cells, float tolerance_m, Image<float>& heights);

// Fills the NaN cells of `box` by inverse distance weighting of the nearest valid heights in 8
// directions, within `radius_cells` (at most 254). Most holes are ground occluded by a tall object,
// so only the lower heights are used. `prior_heights` dominates far from valid cells.
Image<float> FillHolesFromBelow(const Image<float>& heights, const Image<float>& prior_heights,
                                const Eigen::AlignedBox2i& box, int radius_cells,
                                float cell_size_m);

}  // namespace relievo

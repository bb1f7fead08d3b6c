#pragma once

#include <cstdint>

#include "relievo/core/image.h"
#include "relievo/geo/ground_filter_options.h"

// Morphological tests on `heights` that have no NaN cells.

namespace relievo {

// Returns 1 in the narrow protrusions, such as cars and shrubs, whose walls the grid may not
// resolve. The crests of larger landforms are not included.
Image<uint8_t> FindProtrusions(const Image<float>& heights, double cell_size_m,
                               const GroundFilterOptions& options);

// Returns 1 in the cells that a progressive morphological filter (Zhang et al. 2003) rejects. They
// include hilltops and stockpiles.
Image<uint8_t> FindElevatedCells(const Image<float>& heights, double cell_size_m,
                                 const GroundFilterOptions& options);

}  // namespace relievo

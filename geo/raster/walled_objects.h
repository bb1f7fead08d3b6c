#pragma once

#include <cstdint>

#include "relievo/core/image.h"
#include "relievo/geo/ground_filter_options.h"

namespace relievo {

// Returns 1 in the regions that stand above their surroundings and are bounded mostly by walls,
// such as buildings and trees. NaN is no data; at least one height must be valid.
Image<uint8_t> FindWalledObjects(const Image<float>& heights, const Image<uint8_t>& is_rough,
                                 double cell_size_m, const GroundFilterOptions& options);

}  // namespace relievo

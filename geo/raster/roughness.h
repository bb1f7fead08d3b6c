#pragma once

#include <cstdint>

#include "relievo/core/image.h"

namespace relievo {

// Returns 1 where the surface is curved in every direction, as foliage is. Planes, crests and
// straight walls are not rough. NaN is no data, and isolated heights are rough.
Image<uint8_t> FindRoughCells(const Image<float>& heights, double cell_size_m);

}  // namespace relievo

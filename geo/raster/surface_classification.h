#pragma once

#include <cstdint>

#include "relievo/core/image.h"
#include "relievo/geo/map_plan.h"

namespace relievo {

// Classifies the coarse cells. A canopy is a region whose cells are mostly non-planar and either
// `is_imprecise` or `is_thick`, that is, with points at several levels. It extends to the nearest
// smooth surface, such as the ground or a roof. `heights` is NaN in cells without points.
Image<SurfaceClass> ClassifySurfaces(const Image<float>& heights,
                                     const Image<uint8_t>& is_imprecise,
                                     const Image<uint8_t>& is_thick, float cell_size_m);

}  // namespace relievo

#pragma once

#include "relievo/core/image.h"

namespace relievo {

// Returns (first - second) / (first + second) per pixel, e.g. the NDVI for the near-infrared and
// red bands. The images must have equal dimensions.
GrayImage ComputeNormalizedDifference(GrayImage first, const GrayImage& second);

}  // namespace relievo

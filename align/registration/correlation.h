#pragma once

#include "align/registration/descriptor_network.h"
#include "relievo/core/image.h"

namespace relievo {

// Cross-correlates the square block of `fixed` at (`left`, `top`) with `moving` at every integer
// shift of up to `search_radius_px`. `block_size_px` must be even. The zero shift is at the center
// of the result.
Image<float> CorrelateBlock(const DescriptorMap& fixed, const DescriptorMap& moving, int left,
                            int top, int block_size_px, int search_radius_px);

}  // namespace relievo

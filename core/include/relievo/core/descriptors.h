#pragma once

#include <cstdint>
#include <vector>

#include "relievo/core/image.h"

namespace relievo {

// One descriptor of L2 norm `kDescriptorNorm` per pixel, stored as one image per component. Each
// image is padded by `kDescriptorMarginPx`.
using DenseDescriptors = std::vector<PaddedImage<int8_t>>;

inline constexpr int kDescriptorNorm = 127;
inline constexpr int kDescriptorMarginPx = 32;

}  // namespace relievo

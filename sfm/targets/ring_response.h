#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <vector>

#include "relievo/core/image.h"

namespace relievo {

inline constexpr int kSeedRingRadiusPx = 3;

// Returns the pixels around which a ring of `kSeedRingRadiusPx` looks most like that of a checker
// or a cross. Their number is bounded by a small fraction of the pixel count.
std::vector<Eigen::Vector2i> FindRingResponsePeaks(const Image<uint8_t>& image);

}  // namespace relievo

#pragma once

#include <cstdint>
#include <vector>

#include "relievo/core/image.h"

namespace relievo {

struct Corner {
  enum Type : uint8_t { kNone = 0, kHarris = 1, kDifferenceOfGaussians = 2 };  // Bit flags.

  int x, y;
  Type type;
};

// Returns the two strongest Harris corners and the two strongest difference-of-Gaussians extrema in
// each 32x32 cell of `image`.
std::vector<Corner> DetectCorners(const GrayImage& image);

}  // namespace relievo

#pragma once

#include <Eigen/Core>
#include <cstdint>

#include "relievo/core/image.h"

namespace relievo {

// Red, green and blue in floating point. The fourth element pads it to a SIMD vector.
using ColorVector = Eigen::Array4f;

inline ColorVector ToColorVector(Color color) {
  return {1.0F * color.r, 1.0F * color.g, 1.0F * color.b, 0};
}

// Rounds each channel of `color` and clamps it to [0, 255].
inline Color ToColor(const ColorVector& color) {
  const Eigen::Array4i rounded = (color + 0.5F).max(0).min(255).cast<int>();
  return {static_cast<uint8_t>(rounded[0]), static_cast<uint8_t>(rounded[1]),
          static_cast<uint8_t>(rounded[2]), 255};
}

}  // namespace relievo

#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "relievo/core/image.h"

namespace relievo {

// A unit vector scaled by 127.
struct PackedNormal {
  int8_t x, y, z, padding;
  bool operator==(const PackedNormal&) const = default;
};

// The quantization step of `BasicDepthMap::stddev`, as a fraction of the pixel footprint.
inline constexpr float kStddevUnit = 1.0F / 64;

// The per-pixel geometry of one view, in the memory of `Backend`.
template <typename Backend>
struct BasicDepthMap {
  Image<float, Backend> depth;           // Along the camera's z axis; 0 where invalid.
  Image<uint8_t, Backend> confidence;    // From 0 to 255.
  Image<PackedNormal, Backend> normals;  // In the camera frame, oriented toward the camera.
  // These two channels are empty until the multi-view consistency check has run.
  Image<uint8_t, Backend> view_count;  // Consistent views, including the reference view.
  Image<uint16_t, Backend> stddev;     // Along the normal, in multiples of `kStddevUnit`.
  // 1 where another view measures the surface better. Empty until the views are reconciled.
  Image<uint8_t, Backend> is_redundant;
  // Estimates at half, a quarter and so on of the resolution, for the pixels that the consistency
  // check rejects at a finer one. The check merges them into the channels above.
  std::vector<BasicDepthMap> coarser_levels;

  void InvalidatePixel(size_t index) {
    depth[index] = 0;
    confidence[index] = 0;
  }

  bool operator==(const BasicDepthMap&) const = default;
};
using DepthMap = BasicDepthMap<Cpu>;

}  // namespace relievo

#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "relievo/core/image.h"

namespace relievo {

// Semi-global matching (SGM) processes square tiles, with SIMD lanes across the columns of a tile.
inline constexpr int kTileSize = 32;

constexpr int CountTiles(int length_px) { return (length_px + kTileSize - 1) / kTileSize; }

// Path costs are bytes, so `kMaxCost` plus the largest P2 penalty must not exceed 255.
inline constexpr int kMaxCost = 64;

// The output buffer for the costs of one tile. The cost of tile pixel (x, y) for the i-th requested
// label is `data[y * row_stride + i * kTileSize + x]`.
struct TileCosts {
  uint8_t* data;
  ptrdiff_t row_stride;

  TileCosts GetSlice(size_t label_index) const {
    return {data + label_index * kTileSize, row_stride};
  }
};

// Returns the direction from the center of the tile at (`x`, `y`) to `epipole`, given in
// homogeneous pixel coordinates, in multiples of 45 degrees from +x toward +y.
constexpr int ComputeEpipoleOctant(const std::array<float, 3>& epipole, int x, int y) {
  constexpr float kTanHalfOctant = 0.41421356F;  // tan(22.5 degrees).
  const float dx = epipole[0] - epipole[2] * (static_cast<float>(x) + kTileSize / 2.0F);
  const float dy = epipole[1] - epipole[2] * (static_cast<float>(y) + kTileSize / 2.0F);
  const float abs_dx = std::max(dx, -dx), abs_dy = std::max(dy, -dy);
  const int octant_in_quadrant = abs_dy <= kTanHalfOctant * abs_dx   ? 0
                                 : abs_dx <= kTanHalfOctant * abs_dy ? 2
                                                                     : 1;
  const int abs_octant = dx < 0 ? 4 - octant_in_quadrant : octant_in_quadrant;
  return dy < 0 ? (8 - abs_octant) % 8 : abs_octant;
}

// The matching cost of an image pair at one pyramid level. A label is a disparity for a rectified
// pair and an inverse-depth plane for a plane sweep; consecutive labels are about 1 pixel apart in
// the source image.
class CostSource {
 public:
  virtual ~CostSource() = default;

  // Returns the reference image, padded by at least 1 pixel. Its intensity edges reduce P2.
  virtual const PaddedImage<uint8_t>& GetGuideImage() const = 0;

  // Writes a cost in [0, `kMaxCost`] for each of `labels` and each pixel of the tile whose top-left
  // pixel is (`x`, `y`). Must be thread-safe.
  virtual void ComputeCosts(int x, int y, std::span<const int> labels, TileCosts costs) const = 0;

  // Returns the direction of the epipole from the tile at (`x`, `y`); see `ComputeEpipoleOctant`.
  // SGM-Forest orders its path features by it, because the epipolar direction determines on which
  // side of a depth discontinuity pixels are occluded.
  virtual int GetEpipoleOctant(int /*x*/, int /*y*/) const { return 0; }
};

}  // namespace relievo

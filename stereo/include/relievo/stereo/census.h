#pragma once

#include <array>

#include "relievo/stereo/cost_source.h"

namespace relievo {

// Offsets (dx, dy) of the neighbors that a pixel is compared with: the 5x5 window, and 8 more at a
// distance of 3 pixels.
inline constexpr std::array<std::array<int, 2>, 32> kCensusTaps = {{
    {-2, -2}, {-1, -2}, {0, -2}, {1, -2}, {2, -2},  {-2, -1}, {-1, -1}, {0, -1},
    {1, -1},  {2, -1},  {-2, 0}, {-1, 0}, {1, 0},   {2, 0},   {-2, 1},  {-1, 1},
    {0, 1},   {1, 1},   {2, 1},  {-2, 2}, {-1, 2},  {0, 2},   {1, 2},   {2, 2},
    {-3, -1}, {-3, 1},  {3, -1}, {3, 1},  {-1, -3}, {1, -3},  {-1, 3},  {1, 3},
}};

// Gray levels added to the center value for even taps and subtracted for odd taps, so that noise
// in a textureless region flips few bits.
inline constexpr float kCensusMargin = 0.75F;

// The census transform: one bit per pixel and tap, set if that neighbor is darker than the center
// value, which is the average of the pixel and the mean of its 4 neighbors. Each byte of the code
// is stored in its own plane, so that a SIMD vector holds many pixels.
struct CensusImage {
  explicit CensusImage(const GrayImage& image);

  std::array<PaddedImage<uint8_t>, kCensusTaps.size() / 8> planes;
};

// Writes twice the Hamming distance between the tile at (`x`, `y`) of `reference` and the tile at
// (`source_x`, `y`) of `source`.
void ComputeCensusCosts(const CensusImage& reference, const CensusImage& source, int x, int y,
                        int source_x, TileCosts costs);

}  // namespace relievo

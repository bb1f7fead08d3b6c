#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "relievo/core/image.h"

namespace relievo {

// The Rec. 601 weights of red, green and blue.
inline constexpr std::array<float, 3> kLumaWeights = {0.299F, 0.587F, 0.114F};

GrayImage ToGray(const ColorImage& image);

// Rounds and clamps to [0, 255].
Image<uint8_t> ToBytes(const GrayImage& image);

// Returns the next pyramid level, low-pass filtered by [1 3 3 1] / 8. Odd sizes round up.
// Coordinates relative to the top-left image corner scale by exactly 1/2.
GrayImage Downsample2x(const GrayImage& image);

// Downsamples `image` to `width` x `height` by area averaging.
ColorImage ResizeByArea(const ColorImage& image, int width, int height);

// Writes the source coordinates of each pixel in output row `y`. Pixel centers are at integers.
using RowMapper = std::function<void(int y, std::span<float> source_x, std::span<float> source_y)>;

// Warps `image` with Catmull-Rom interpolation, which preserves the high frequencies that matching
// needs. Border pixels are replicated.
ColorImage RemapImage(const ColorImage& image, int width, int height, const RowMapper& map_row);

// Samples `image` at each (x[i], y[i]) with Catmull-Rom interpolation and a replicated border.
std::vector<Color> SampleBicubic(const ColorImage& image, std::vector<float> x,
                                 std::vector<float> y);

// Samples `image` at each (x[i], y[i]) with bilinear interpolation, which never overshoots. The
// result is NaN outside the image. `values` may alias `x` or `y`.
void SampleBilinear(const GrayImage& image, std::span<const float> x, std::span<const float> y,
                    std::span<float> values);

// Warps `image` with `SampleBilinear`.
GrayImage RemapImage(const GrayImage& image, int width, int height, const RowMapper& map_row);

}  // namespace relievo

#pragma once

#include <vector>

#include "relievo/core/image.h"

namespace relievo {

inline constexpr int kLevelsPerOctave = 3;
// The standard deviation of the Gaussian blur of level 0, in octave pixels.
inline constexpr float kBaseSigma = 1.6F;

struct Octave {
  // The size of an octave pixel in input pixels. The centers of their first pixels coincide.
  float pixel_size;
  // Sorted by increasing blur. The sigma doubles from level 0 to level `kLevelsPerOctave`.
  std::vector<GrayImage> levels;
};

// A scale-space extremum of the difference of Gaussians (DoG). `x`, `y` and `sigma` are in octave
// pixels, with pixel centers at integer coordinates.
struct DogExtremum {
  int octave_index, level_index;
  float x, y;
  float sigma;
  float contrast;
  float orientation_rad = 0;
};

// Builds the Gaussian scale space. If `should_upsample`, the first octave has twice the resolution
// of `image`.
std::vector<Octave> BuildScaleSpace(GrayImage image, bool should_upsample);

// Returns the subpixel DoG extrema that pass the contrast and edge response tests.
std::vector<DogExtremum> DetectDogExtrema(const std::vector<Octave>& octaves);

}  // namespace relievo

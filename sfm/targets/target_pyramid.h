#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <cmath>

#include "relievo/core/pyramid.h"
#include "relievo/core/resample.h"

namespace relievo {

// Functions on it take and return the coordinates of level 0, with the first pixel's center at
// (0.5, 0.5).
using TargetPyramid = Pyramid<GrayImage>;

// Returns the finest level at which `length_px` is at most `max_level_length_px`.
inline int SelectPyramidLevel(double length_px, double max_level_length_px) {
  return std::max(0, static_cast<int>(std::ceil(std::log2(length_px / max_level_length_px))));
}

// Interpolates `level` bilinearly at `pixel`, with a replicated border.
inline float SamplePyramid(TargetPyramid& pyramid, int level, const Eigen::Vector2d& pixel) {
  const GrayImage& image = pyramid.GetLevel(level);
  const double scale = 1.0 / (1 << level);
  const double x = std::clamp(pixel.x() * scale - 0.5, 0.0, image.width() - 1.0),
               y = std::clamp(pixel.y() * scale - 0.5, 0.0, image.height() - 1.0);
  const int left = static_cast<int>(x), top = static_cast<int>(y),
            right = std::min(left + 1, image.width() - 1),
            bottom = std::min(top + 1, image.height() - 1);
  const double upper = image(left, top) + (x - left) * (image(right, top) - image(left, top)),
               lower =
                   image(left, bottom) + (x - left) * (image(right, bottom) - image(left, bottom));
  return static_cast<float>(upper + (y - top) * (lower - upper));
}

// Returns the distance from `pixel` to the nearest image border; negative outside the image.
inline double ComputeBorderDistance(const GrayImage& image, const Eigen::Vector2d& pixel) {
  return std::min({pixel.x(), pixel.y(), image.width() - pixel.x(), image.height() - pixel.y()});
}

// A compromise between the difference of two gray levels, which a shadow reduces, and their ratio,
// which is large in dark texture.
inline double ComputeContrastSaliency(double dark, double bright) {
  return (bright - dark) / std::sqrt(160 * (bright + 24));
}

// The factor by which a target's size raises its saliency: texture rarely imitates a large one.
inline double ComputeSizeSaliency(double radius_px) {
  return std::sqrt(std::min(radius_px, 20.0) / 10);
}

}  // namespace relievo

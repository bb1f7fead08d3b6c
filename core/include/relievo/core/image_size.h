#pragma once

#include <compare>

namespace relievo {

struct ImageSize {
  int width = 0;
  int height = 0;
  auto operator<=>(const ImageSize&) const = default;
};

// Rounds each side to the nearest positive integer.
ImageSize ScaleImageSize(ImageSize size, double scale);

// Scales `size` down, preserving the aspect ratio, so that neither side exceeds `max_long_side_px`.
ImageSize LimitLongSide(ImageSize size, int max_long_side_px);

}  // namespace relievo

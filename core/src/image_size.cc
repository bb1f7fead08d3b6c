#include "relievo/core/image_size.h"

#include <algorithm>
#include <cmath>

namespace relievo {

ImageSize ScaleImageSize(ImageSize size, double scale) {
  const auto scale_length = [&](int length_px) {
    return std::max(1, static_cast<int>(std::lround(length_px * scale)));
  };
  return {scale_length(size.width), scale_length(size.height)};
}

ImageSize LimitLongSide(ImageSize size, int max_long_side_px) {
  return ScaleImageSize(size,
                        std::min(1.0, 1.0 * max_long_side_px / std::max(size.width, size.height)));
}

}  // namespace relievo

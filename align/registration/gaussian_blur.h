#pragma once

#include "relievo/core/image.h"

namespace relievo {

// Convolves `image` with a Gaussian, truncated at 2.5 `stddev_px`. The border is reflected.
Image<float> ApplyGaussianBlur(const Image<float>& image, double stddev_px);

}  // namespace relievo

#pragma once

#include "relievo/core/image.h"

namespace relievo {

// Returns whether `image` shows two image circles side by side on a black background, as the
// unstitched frames of a 360-degree camera do.
bool IsDualFisheye(const ColorImage& image);

}  // namespace relievo

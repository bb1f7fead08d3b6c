#pragma once

#include <vector>

#include "sfm/mapping/reconstruction.h"

namespace relievo {

// Registers by PnP each unregistered image for which `is_selected` is true and that has enough
// 2D-3D inliers. Returns the number of newly registered images.
int RegisterImages(const std::vector<bool>& is_selected, Reconstruction& reconstruction);

}  // namespace relievo

#pragma once

#include <Eigen/Core>

#include "relievo/core/image.h"
#include "relievo/core/pyramid.h"
#include "relievo/core/resample.h"

namespace relievo {

// Returns the transform from pixel coordinates of an image to those of a copy resized by `scale`.
Eigen::Matrix3d MakeResizeTransform(double scale);

// Like `WarpPerspective` for an image, but reuses the levels of `moving`. It samples the level
// whose resolution best matches that of the output.
GrayImage WarpPerspective(Pyramid<GrayImage>& moving, const Eigen::Matrix3d& moving_from_fixed,
                          int width, int height);

}  // namespace relievo

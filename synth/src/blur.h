#pragma once

#include <Eigen/Core>

#include "relievo/core/image.h"

namespace relievo {

// Unlike an Eigen array, it is initialized by default, as `Image` requires.
struct Radiance {
  Eigen::Array3f rgb = Eigen::Array3f::Zero();
};

// Convolves `radiances` with a disk of `defocus_diameter_px` and with a line segment of
// `motion_px`. Both are centered, so that the image does not shift.
Image<Radiance> BlurRadiances(Image<Radiance> radiances, double defocus_diameter_px,
                              const Eigen::Vector2d& motion_px);

}  // namespace relievo

#pragma once

#include <vector>

#include "relievo/core/stereo_calibration.h"
#include "relievo/core/surface.h"
#include "relievo/stereo/pair.h"

namespace relievo {

// Maps the 0.1% to 99.9% quantiles of `disparity` to a colormap from blue (far) to red (near).
// Invalid pixels are black.
ColorImage ColorizeDisparities(const Image<float>& disparity);

// Returns one point per pixel with a finite positive depth, in the left camera's frame and in the
// unit of the baseline. Throws if `colors` and `disparities` differ in size.
std::vector<CloudPoint> TriangulateDisparities(const Disparities& disparities,
                                               const ColorImage& colors,
                                               const StereoCalibration& calibration);

}  // namespace relievo

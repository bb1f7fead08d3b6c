#pragma once

#include <optional>

#include "sfm/mapping/calibration.h"

namespace relievo {

// Returns the calibration of a 360-degree panorama of the size of `image`.
Calibration CreateEquirectangularCalibration(const ViewGraphImage& image);

// Returns the fisheye or, unless its prior says fisheye, the equirectangular calibration of camera
// `camera_index` that makes its epipolar curves fit the matches best. Returns nullopt if a
// perspective camera with moderate distortion is adequate and the prior does not say fisheye.
std::optional<Calibration> SearchWideLens(const ViewGraph& view_graph, int camera_index);

}  // namespace relievo

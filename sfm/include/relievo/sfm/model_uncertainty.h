#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

namespace relievo {

// The standard deviations of the intrinsics of one image. They are independent of its resolution,
// and 0 for a parameter that was held constant.
struct IntrinsicStddevs {
  uint32_t image_id = 0;
  float focal_length_y_fraction = 0;  // A float avoids padding, since the cache stores raw bytes.
  double focal_length_fraction = 0;   // Of fx.
  std::array<double, 2> principal_point_fraction{};  // Of the focal length.
  std::array<double, 3> radial{};
  std::array<double, 2> tangential{};
  double readout_time_s = 0;
};

// From the covariance of bundle adjustment.
struct ModelUncertainty {
  // The expected RMS error of the camera centers after a similarity transform, as a fraction of
  // their RMS distance from their centroid. NaN if it is unknown.
  double position_error_fraction = NAN;
  std::vector<IntrinsicStddevs> images;
};

}  // namespace relievo

#pragma once

#include <array>

namespace relievo {

// The left camera of a rectified pair in Middlebury's convention, with pixel centers at integers:
// depth = baseline * focal_length_px / (disparity + disparity_offset_px).
struct StereoCalibration {
  double focal_length_px = 1;
  double cx = 0;
  double cy = 0;
  double disparity_offset_px = 0;
  double baseline = 1;  // Defines the unit of depth.
  int width = 0;        // 0 if unspecified.
  int height = 0;

  // Returns the back-projection of pixel (`x`, `y`) at depth 1.
  std::array<double, 3> GetRay(int x, int y) const {
    return {(x - cx) / focal_length_px, (y - cy) / focal_length_px, 1};
  }
};

}  // namespace relievo

#pragma once

#include <numbers>

#include "relievo/core/camera.h"
#include "relievo/core/image.h"

namespace relievo {

// The directions, in the camera frame, that an image shows.
class FieldOfView {
 public:
  // Ends at `max_off_axis_rad`, or earlier where the distortion polynomial folds back.
  explicit FieldOfView(const Camera& camera, double max_off_axis_rad = std::numbers::pi);

  bool Contains(const Eigen::Vector3d& direction) const {
    return IsWithinMaxAngle(direction) && ContainsPixel(intrinsics_.ProjectPoint(direction));
  }
  bool IsWithinMaxAngle(const Eigen::Vector3d& direction) const {
    return direction.z() >= min_cosine_ * direction.norm();
  }
  bool ContainsPixel(const Eigen::Vector2d& pixel) const;

  const CameraIntrinsics& intrinsics() const { return intrinsics_; }
  const Eigen::Array2d& size_px() const { return size_px_; }
  // The cosine of the maximum angle from the optical axis.
  double min_cosine() const { return min_cosine_; }

 private:
  CameraIntrinsics intrinsics_;
  Eigen::Array2d size_px_;
  double min_cosine_;
};

// Returns the unit vector at `off_axis_rad` from the z axis, and at `azimuth_rad` from the x axis.
inline Eigen::Vector3d ToDirection(double off_axis_rad, double azimuth_rad) {
  return {std::sin(off_axis_rad) * std::cos(azimuth_rad),
          std::sin(off_axis_rad) * std::sin(azimuth_rad), std::cos(off_axis_rad)};
}

// Returns the angle from the optical axis at which the image circle of a fisheye ends, or pi if
// `image`, taken by `camera` and at any scale, has no black corners.
double DetectImageCircle(const ColorImage& image, const Camera& camera);

}  // namespace relievo

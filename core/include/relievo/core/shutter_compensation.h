#pragma once

#include <optional>
#include <span>
#include <vector>

#include "relievo/core/image.h"
#include "relievo/core/rolling_shutter.h"

namespace relievo {

// Maps the directions of a global-shutter image, at the pose of the middle row, to the pixels of a
// rolling-shutter image. The effect of the translation depends on the distance, which it
// interpolates smoothly between tie points.
class ShutterCompensation {
 public:
  // If `points_in_cam` is empty, only the rotation is compensated.
  ShutterCompensation(const Camera& camera, const ShutterMotion& motion,
                      std::span<const Eigen::Vector3d> points_in_cam);

  Eigen::Vector2d ProjectDirection(const Eigen::Vector3d& direction) const;

  const ShutterMotion& motion() const { return motion_; }
  // Returns values that determine `ProjectDirection` for a given camera. They are angles, so they
  // do not depend on the frame or the scale of the model.
  std::vector<double> GetInvariantParameters() const;

 private:
  // Returns the position of `bearing` in `residuals_`, clamped to its bounds.
  Eigen::Array2d ComputeGridPosition(const Eigen::Vector3d& bearing) const;

  CameraIntrinsics intrinsics_;
  Eigen::Array2d size_px_;
  ShutterMotion motion_;
  // The inverse distance is the dot product of the bearing and `plane_`, plus a residual.
  Eigen::Vector3d plane_ = Eigen::Vector3d::Zero();
  Image<double> residuals_;
};

// Returns the pixel at which an image of `image_height` rows shows `point_in_cam`, which must be in
// front of the camera. `motion` is unset for a global shutter.
inline Eigen::Vector2f ProjectToImage(const CameraIntrinsics& intrinsics, int image_height,
                                      const std::optional<ShutterMotion>& motion,
                                      const Eigen::Vector3f& point_in_cam) {
  return (motion ? ProjectWithRollingShutter(intrinsics, image_height, *motion,
                                             point_in_cam.cast<double>())
                 : intrinsics.Project(point_in_cam.hnormalized().cast<double>()))
      .cast<float>();
}

}  // namespace relievo

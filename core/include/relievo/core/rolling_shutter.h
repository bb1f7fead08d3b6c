#pragma once

#include <Eigen/Geometry>

#include "relievo/core/camera.h"

namespace relievo {

// The motion of a rolling-shutter camera from the exposure of the first row of the stored raster to
// that of the last. Vectors are in the camera frame; the image's pose is that of its middle row.
struct ShutterMotion {
  // Transforms a point from the camera frame of the middle row to that of the row exposed at
  // `readout_fraction`, from -0.5 for the top edge to 0.5 for the bottom edge.
  Eigen::Vector3d ToRowFrame(const Eigen::Vector3d& point_in_cam, double readout_fraction) const {
    return point_in_cam - readout_fraction * (rotation_rad.cross(point_in_cam) + translation);
  }

  bool operator==(const ShutterMotion&) const = default;

  double readout_time_s = 0;
  Eigen::Vector3d rotation_rad = Eigen::Vector3d::Zero();  // A small angle-axis vector.
  Eigen::Vector3d translation = Eigen::Vector3d::Zero();   // In the unit of the model.
};

// Returns the pixel at which an image of `image_height` rows shows `point_in_cam`.
inline Eigen::Vector2d ProjectWithRollingShutter(const CameraIntrinsics& intrinsics,
                                                 int image_height, const ShutterMotion& motion,
                                                 const Eigen::Vector3d& point_in_cam) {
  // A fixed-point iteration, whose error shrinks by the image motion as a fraction of the height.
  constexpr int kIterationCount = 3;
  Eigen::Vector2d pixel = intrinsics.ProjectPoint(point_in_cam);
  for (int iteration = 0; iteration < kIterationCount; ++iteration)
    pixel =
        intrinsics.ProjectPoint(motion.ToRowFrame(point_in_cam, pixel.y() / image_height - 0.5));
  return pixel;
}

}  // namespace relievo

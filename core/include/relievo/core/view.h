#pragma once

#include <Eigen/Core>
#include <array>
#include <cmath>

#include "relievo/core/pose.h"

namespace relievo {

// A camera without distortion. The center of the top-left pixel is (0.5, 0.5).
struct PinholeCamera {
  int width = 0;
  int height = 0;
  double fx = 1;
  double fy = 1;
  double cx = 0;
  double cy = 0;

  Eigen::Matrix3d GetCalibrationMatrix() const {
    return Eigen::Matrix3d{{fx, 0, cx}, {0, fy, cy}, {0, 0, 1}};
  }
  // Returns the calibration matrix that maps the center of the top-left pixel to (0, 0).
  Eigen::Matrix3d GetZeroBasedCalibrationMatrix() const {
    return PinholeCamera{width, height, fx, fy, cx - 0.5, cy - 0.5}.GetCalibrationMatrix();
  }
  // Returns the back-projection of the center of pixel (`x`, `y`) at depth 1.
  Eigen::Vector3d GetRay(int x, int y) const {
    return {(x + 0.5 - cx) / fx, (y + 0.5 - cy) / fy, 1};
  }
  Eigen::Vector2d Project(const Eigen::Vector3d& point_in_cam) const {
    return {fx * point_in_cam.x() / point_in_cam.z() + cx,
            fy * point_in_cam.y() / point_in_cam.z() + cy};
  }
  bool IsInFrustum(const Eigen::Vector3d& point_in_cam) const {
    if (!(point_in_cam.z() > 0)) return false;
    const Eigen::Vector2d pixel = Project(point_in_cam);
    return pixel.x() >= 0 && pixel.y() >= 0 && pixel.x() < width && pixel.y() < height;
  }
  // A conservative test of a sphere in the camera frame: false only if it is entirely outside.
  bool IntersectsFrustum(const Eigen::Vector3d& center, double radius) const {
    const auto is_outside_plane = [&](double lateral_offset, double slope) {
      return lateral_offset - slope * center.z() > radius * std::sqrt(1 + slope * slope);
    };
    return center.z() > -radius && !is_outside_plane(center.x(), (width - cx) / fx) &&
           !is_outside_plane(-center.x(), cx / fx) &&
           !is_outside_plane(center.y(), (height - cy) / fy) &&
           !is_outside_plane(-center.y(), cy / fy);
  }
  // Returns the camera of the next pyramid level.
  PinholeCamera Downsample2x() const {
    return {(width + 1) / 2, (height + 1) / 2, fx / 2, fy / 2, cx / 2, cy / 2};
  }
};

// The intrinsics and pose of an undistorted image at the resolution used for dense matching.
struct View {
  PinholeCamera camera;
  Pose cam_from_world;
};

// Maps pixels from one view to another, with pixel centers at integers in both. Pixel (x, y) at
// inverse depth r maps to the homogeneous point `infinite_homography` * (x, y, 1) + r * `epipole`,
// whose z is the depth in `to_view` divided by the depth in `from_view`.
struct PixelTransfer {
  PixelTransfer(const View& from_view, const View& to_view);

  Eigen::Vector3f operator()(float x, float y, float inverse_depth) const {
    return infinite_homography * Eigen::Vector3f(x, y, 1) + inverse_depth * epipole;
  }
  // Returns the derivative of the transferred pixel with respect to `inverse_depth`.
  Eigen::Vector2f ComputeInverseDepthJacobian(float x, float y, float inverse_depth) const {
    const Eigen::Vector3f point = (*this)(x, y, inverse_depth);
    return (epipole.head<2>() - point.head<2>() / point.z() * epipole.z()) / point.z();
  }
  // Returns the projection center of `to_view` as a homogeneous pixel of `from_view`.
  std::array<float, 3> ComputeReverseEpipole() const;

  Eigen::Matrix3f infinite_homography;
  Eigen::Vector3f epipole;
};

}  // namespace relievo

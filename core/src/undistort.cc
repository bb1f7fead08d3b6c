#include "relievo/core/undistort.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <span>
#include <tuple>
#include <utility>

#include "relievo/core/error.h"
#include "relievo/core/resample.h"

namespace relievo {
namespace {

CameraIntrinsics GetScaledIntrinsics(const Camera& camera, int width, int height) {
  const Eigen::Array2d scale(1.0 * width / camera.width, 1.0 * height / camera.height);
  CameraIntrinsics intrinsics = GetIntrinsics(camera);
  intrinsics.focal_length_px.array() *= scale;
  intrinsics.principal_point_px.array() *= scale;
  return intrinsics;
}

// Unprojects `pixel`. If that fails, bisects the segment from the principal point to `pixel` and
// returns the outermost valid ray.
Eigen::Vector2d UnprojectClamped(const CameraIntrinsics& intrinsics, const Eigen::Vector2d& pixel) {
  if (const auto ray = Unproject(intrinsics, pixel)) return *ray;
  const Eigen::Vector2d& principal_point = intrinsics.principal_point_px;
  Eigen::Vector2d outermost_ray = Eigen::Vector2d::Zero();
  double valid_fraction = 0;
  for (int iteration = 1; iteration <= 12; ++iteration) {
    const double fraction = valid_fraction + std::ldexp(1.0, -iteration);
    if (const auto ray =
            Unproject(intrinsics, principal_point + fraction * (pixel - principal_point))) {
      outermost_ray = *ray;
      valid_fraction = fraction;
    }
  }
  return outermost_ray;
}

// Computes the source coordinates of output row `y`. For a lens distortion, quadratic interpolation
// between exact values at every eighth pixel is accurate to 0.01 px.
void InterpolateMapRow(const PixelMapper& map_pixel, int width, int y, std::span<float> source_x,
                       std::span<float> source_y) {
  constexpr int kSegmentSizePx = 16;
  using Segment = Eigen::Array<float, kSegmentSizePx, 1>;
  const Segment t = Segment::LinSpaced(0, kSegmentSizePx - 1) / kSegmentSizePx;
  const auto project_column = [&](int x) -> Eigen::Array2d {
    return map_pixel(x, y).array() - 0.5;
  };
  Eigen::Array2d start = project_column(0);
  int x = 0;
  for (; x + kSegmentSizePx <= width; x += kSegmentSizePx) {
    const Eigen::Array2d end = project_column(x + kSegmentSizePx);
    const Eigen::Array2d quadratic_term =
        2 * (start + end) - 4 * project_column(x + kSegmentSizePx / 2);
    // The coefficients of a * t^2 + b * t + c.
    const Eigen::Array2f a = quadratic_term.cast<float>(),
                         b = (end - start - quadratic_term).cast<float>(), c = start.cast<float>();
    Segment::Map(&source_x[x]) = (a.x() * t + b.x()) * t + c.x();
    Segment::Map(&source_y[x]) = (a.y() * t + b.y()) * t + c.y();
    start = end;
  }
  for (; x < width; ++x) {
    const Eigen::Array2f pixel = project_column(x).cast<float>();
    std::tie(source_x[x], source_y[x]) = std::pair(pixel.x(), pixel.y());
  }
}

}  // namespace

PinholeCamera ComputeUndistortedCamera(const Camera& camera, int width, int height) {
  const CameraIntrinsics intrinsics = GetScaledIntrinsics(camera, width, height);
  const Eigen::Vector2d& focal_length_px = intrinsics.focal_length_px;
  if (IsPinhole(intrinsics)) {
    return {width,
            height,
            focal_length_px.x(),
            focal_length_px.y(),
            intrinsics.principal_point_px.x(),
            intrinsics.principal_point_px.y()};
  }
  // Shrinks a box in normalized image coordinates until it is inside the undistorted image border.
  const Eigen::Vector2d size_px(width, height);
  Eigen::Vector2d box_max = size_px.cwiseQuotient(focal_length_px).cwiseMin(std::numbers::sqrt3);
  Eigen::Vector2d box_min = -box_max;
  constexpr int kBorderStepCount = 64;
  for (int axis = 0; axis < 2; ++axis) {
    for (int step = 0; step <= kBorderStepCount; ++step) {
      Eigen::Vector2d pixel = size_px * step / kBorderStepCount;
      pixel[axis] = 0;
      box_min[axis] = std::max(box_min[axis], UnprojectClamped(intrinsics, pixel)[axis]);
      pixel[axis] = size_px[axis];
      box_max[axis] = std::min(box_max[axis], UnprojectClamped(intrinsics, pixel)[axis]);
    }
  }
  const Eigen::Vector2d extent_px = (box_max - box_min).cwiseProduct(focal_length_px);
  if (!(extent_px.minCoeff() >= 1)) {
    throw Error("the undistorted image of a {} camera is empty; check its distortion parameters",
                GetCameraModelName(camera.model));
  }
  return {static_cast<int>(extent_px.x()),
          static_cast<int>(extent_px.y()),
          focal_length_px.x(),
          focal_length_px.y(),
          -box_min.x() * focal_length_px.x(),
          -box_min.y() * focal_length_px.y()};
}

ColorImage UndistortImage(ColorImage image, const Camera& camera) {
  if (IsPinhole(GetIntrinsics(camera))) return image;
  return UndistortImage(image, camera,
                        ComputeUndistortedCamera(camera, image.width(), image.height()));
}

ColorImage UndistortImage(const ColorImage& image, const Camera& camera,
                          const PinholeCamera& undistorted_camera) {
  const CameraIntrinsics intrinsics = GetScaledIntrinsics(camera, image.width(), image.height());
  return WarpImageSmoothly(
      image, undistorted_camera.width, undistorted_camera.height,
      [&](int x, int y) { return intrinsics.ProjectPoint(undistorted_camera.GetRay(x, y)); });
}

ColorImage WarpImageSmoothly(const ColorImage& image, int width, int height,
                             const PixelMapper& map_pixel) {
  return RemapImage(image, width, height,
                    [&](int y, std::span<float> source_x, std::span<float> source_y) {
                      InterpolateMapRow(map_pixel, width, y, source_x, source_y);
                    });
}

PinholeCamera CropToCenterPrincipalPoint(const PinholeCamera& camera) {
  const auto compute_crop_size = [](double principal_point_px, int size_px) {
    return static_cast<int>(2 * std::min(principal_point_px, size_px - principal_point_px));
  };
  const int width = compute_crop_size(camera.cx, camera.width);
  const int height = compute_crop_size(camera.cy, camera.height);
  if (width < 1 || height < 1) {
    throw Error("a camera's principal point ({}, {}) lies outside its {}x{} image", camera.cx,
                camera.cy, camera.width, camera.height);
  }
  return {width, height, camera.fx, camera.fy, width / 2.0, height / 2.0};
}

Camera ToCamera(const PinholeCamera& camera) {
  return {CameraModel::kPinhole,
          camera.width,
          camera.height,
          {camera.fx, camera.fy, camera.cx, camera.cy}};
}

}  // namespace relievo

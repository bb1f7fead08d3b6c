#pragma once

#include <Eigen/Geometry>
#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <span>

#include "align/registration/remap_table.h"
#include "relievo/align/align.h"
#include "relievo/align/band_stack.h"
#include "relievo/core/undistort.h"

namespace relievo {

// Fills `xs` and `ys` with the pixel coordinates of row `y`.
inline void FillRowCoordinates(int y, std::span<float> xs, std::span<float> ys) {
  std::iota(xs.begin(), xs.end(), 0.0F);
  std::ranges::fill(ys, static_cast<float>(y));
}

// A sensor's matching image with lens distortion removed. Pixel centers have integer coordinates.
struct UndistortedImage {
  explicit UndistortedImage(const SensorImage& source)
      : intrinsics(
            GetIntrinsics(ResizeCamera(source.camera, source.gray.width(), source.gray.height()))),
        pinhole(ComputeUndistortedCamera(source.camera, source.gray.width(), source.gray.height())),
        calibration_matrix(pinhole.GetZeroBasedCalibrationMatrix()),
        is_calibrated(source.is_calibrated) {
    if (IsPinhole(intrinsics)) {
      gray = source.gray;
      return;
    }
    const RemapTable table(pinhole.width, pinhole.height, 0,
                           [&](const Eigen::Vector2d& pixel) { return DistortPixel(pixel); });
    gray = RemapImage(source.gray, pinhole.width, pinhole.height,
                      [&](int y, std::span<float> xs, std::span<float> ys) {
                        FillRowCoordinates(y, xs, ys);
                        table.MapCoordinates(xs, ys);
                      });
  }

  // Maps `pixel` from this image to the original image.
  Eigen::Vector2d DistortPixel(const Eigen::Vector2d& pixel) const {
    return intrinsics
               .Project((pixel - calibration_matrix.topRightCorner<2, 1>())
                            .cwiseQuotient(intrinsics.focal_length_px))
               .array() -
           0.5;
  }

  // Maps `pixel` from the original image to this image; NaN if the distortion is not invertible.
  Eigen::Vector2d UndistortPixel(const Eigen::Vector2d& pixel) const {
    const Eigen::Vector2d ray =
        Unproject(intrinsics, pixel.array() + 0.5).value_or(Eigen::Vector2d(NAN, NAN));
    return (calibration_matrix * ray.homogeneous()).head<2>();
  }

  // Pairs this image, as the fixed one, with `moving`. If both are calibrated, the initial
  // homography assumes that the two sensors have the same orientation.
  AlignmentPair MakeAlignmentPair(const UndistortedImage& moving) const {
    return {&gray, &moving.gray,
            is_calibrated && moving.is_calibrated
                ? std::optional<Eigen::Matrix3d>(moving.calibration_matrix *
                                                 calibration_matrix.inverse())
                : std::nullopt};
  }

  CameraIntrinsics intrinsics;  // Describes the original image, including distortion.
  PinholeCamera pinhole;
  Eigen::Matrix3d calibration_matrix;
  bool is_calibrated;
  GrayImage gray;
};

}  // namespace relievo

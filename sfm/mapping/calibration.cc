#include "sfm/mapping/calibration.h"

#include <Eigen/QR>
#include <algorithm>
#include <cmath>

namespace relievo {
namespace {

constexpr double kExifFocalLengthRelativeStddev = 0.02;
// Systematic errors can move a weakly constrained focal length by less, as in a nadir flight.
constexpr double kMaxExifRelativeError = 0.15;

// Returns k1 to k3. Higher-order terms are replaced by a least-squares fit over the image.
Eigen::Vector3d FitRadialCoefficients(const CameraIntrinsics& intrinsics,
                                      const ViewGraphImage& image) {
  constexpr int kSampleCount = 32;
  const std::array<double, 6>& radial = intrinsics.radial;
  const double max_radius =
      std::hypot(image.width, image.height) / (2 * intrinsics.focal_length_px.x());
  const Eigen::ArrayXd r2 = Eigen::ArrayXd::LinSpaced(kSampleCount, 0, max_radius).square();
  Eigen::MatrixX3d basis(kSampleCount, 3);
  basis << r2, r2.square(), r2.cube();
  const Eigen::VectorXd remainder = r2.pow(4) * (radial[3] + r2 * (radial[4] + r2 * radial[5]));
  return Eigen::Vector3d(radial.data()) + basis.colPivHouseholderQr().solve(remainder);
}

}  // namespace

Calibration::Parameters Calibration::ToParameters(const CameraIntrinsics& intrinsics,
                                                  const ViewGraphImage& image) {
  const Eigen::Vector3d radial = FitRadialCoefficients(intrinsics, image);
  return {intrinsics.focal_length_px.x(),
          radial[0],
          radial[1],
          intrinsics.focal_length_px.y() / intrinsics.focal_length_px.x() - 1,
          intrinsics.principal_point_px.x() - image.width / 2.0,
          intrinsics.principal_point_px.y() - image.height / 2.0,
          intrinsics.tangential[0],
          intrinsics.tangential[1],
          radial[2]};
}

Calibration::Parameters Calibration::ApplyVariation(const double* parameters,
                                                    const double* variation,
                                                    const ViewGraphImage& image) {
  Parameters result;
  std::copy_n(parameters, kParameterCount, result.begin());
  const int long_side_px = std::max(image.width, image.height);
  result[kFocalLength] *= std::exp(variation[ImageVariation::kZoom]);
  result[kPrincipalOffsetX] += long_side_px * variation[ImageVariation::kOffsetX];
  result[kPrincipalOffsetY] += long_side_px * variation[ImageVariation::kOffsetY];
  result[kRadial1] += variation[ImageVariation::kRadial1];
  return result;
}

CameraIntrinsics Calibration::GetIntrinsics(const ViewGraphImage& image,
                                            const ImageVariation::Parameters& variation) const {
  const Parameters values = ApplyVariation(parameters.data(), variation.data(), image);
  return {.focal_length_px = values[kFocalLength] * Eigen::Vector2d(1, 1 + values[kAspectRatio]),
          .principal_point_px = {values[kPrincipalOffsetX] + image.width / 2.0,
                                 values[kPrincipalOffsetY] + image.height / 2.0},
          .projection = projection,
          .radial = {values[kRadial1], values[kRadial2], values[kRadial3]},
          .tangential = {values[kTangential1], values[kTangential2]}};
}

Calibration::Parameters Calibration::GetPriorMean() const {
  return factory_parameters.value_or(Parameters{prior_focal_length_px});
}

Calibration::Parameters Calibration::GetPriorStddevs() const {
  constexpr double kReadoutTimeStddevS = 0.05;
  const double focal_px = prior_focal_length_px;
  if (factory_parameters) {
    return {focal_px * 0.002, 0.01,   0.01,   0.001, focal_px * 0.003,
            focal_px * 0.003, 0.0001, 0.0001, 0.01,  kReadoutTimeStddevS};
  }
  const double focal_stddev_px =
      focal_px *
      (focal_length_source == FocalLengthSource::kEstimated ? 0.2 : kExifFocalLengthRelativeStddev);
  return {focal_stddev_px,  0.2,    0.03,   0.001, focal_px * 0.015,
          focal_px * 0.015, 0.0001, 0.0001, 0.02,  kReadoutTimeStddevS};
}

std::vector<int> Calibration::GetConstantIndices(bool refine_all_intrinsics,
                                                 int image_count) const {
  constexpr int kMinImageCountForAllIntrinsics = 5;
  const bool is_fisheye = projection == Projection::kEquidistant;
  const bool refines_all = refine_all_intrinsics && image_count >= kMinImageCountForAllIntrinsics;
  const auto is_refined = [&](int index) {
    if (index == kReadoutTime) return should_refine_readout_time;
    if (projection == Projection::kEquirectangular) return false;
    switch (index) {
      case kFocalLength:
        return focal_length_source != FocalLengthSource::kFixed;
      case kRadial1:
        return true;
      case kRadial2:
        return refines_all;
      case kRadial3:
        // Two radial coefficients underfit strong distortion, and the remainder deforms the model.
        return refines_all &&
               (is_fisheye || factory_parameters || std::abs(parameters[kRadial1]) > 0.1);
      case kTangential1:
      case kTangential2:
        return refines_all && !has_mixed_orientations && !is_fisheye;
      default:
        return refines_all && !has_mixed_orientations;
    }
  };
  std::vector<int> indices;
  for (int index = 0; index < kParameterCount; ++index) {
    if (!is_refined(index)) indices.push_back(index);
  }
  return indices;
}

bool Calibration::DiscardContradictedFocalLength() {
  const bool is_contradicted =
      std::abs(parameters[kFocalLength] / prior_focal_length_px - 1) > kMaxExifRelativeError;
  if (focal_length_source != FocalLengthSource::kExif || !is_contradicted) return false;
  focal_length_source = FocalLengthSource::kEstimated;
  prior_focal_length_px = parameters[kFocalLength];
  return true;
}

}  // namespace relievo

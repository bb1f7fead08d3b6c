#pragma once

#include <array>
#include <optional>
#include <vector>

#include "relievo/core/camera.h"
#include "relievo/sfm/view_graph.h"

namespace relievo {

// How one image differs from the calibration that it shares.
struct ImageVariation {
  enum ParameterIndex {
    kZoom,     // The logarithm of the focal length ratio.
    kOffsetX,  // Of the principal point, as a fraction of the long image side.
    kOffsetY,
    kRadial1,
    kShutterRotationX,  // As `ShutterMotion::rotation_rad`.
    kShutterRotationY,
    kShutterRotationZ,
    kParameterCount
  };
  using Parameters = std::array<double, kParameterCount>;
};

// The intrinsic parameters that the images of one camera share, with their priors. The
// parameterization is the same for landscape and portrait images.
struct Calibration {
  enum ParameterIndex {
    kFocalLength,  // fx, in pixels.
    kRadial1,
    kRadial2,
    kAspectRatio,       // fy / fx - 1.
    kPrincipalOffsetX,  // From the image center, in pixels.
    kPrincipalOffsetY,
    kTangential1,
    kTangential2,
    kRadial3,
    kReadoutTime,  // In seconds; negative if the last row is exposed first.
    kParameterCount
  };
  using Parameters = std::array<double, kParameterCount>;
  enum class FocalLengthSource { kEstimated, kExif, kFixed };

  static Parameters ToParameters(const CameraIntrinsics& intrinsics, const ViewGraphImage& image);
  // Returns the parameters of `image`, from the shared `parameters` and its `variation`.
  static Parameters ApplyVariation(const double* parameters, const double* variation,
                                   const ViewGraphImage& image);

  CameraIntrinsics GetIntrinsics(const ViewGraphImage& image,
                                 const ImageVariation::Parameters& variation = {}) const;
  // Returns the standard deviations of the Gaussian prior, whose mean is `GetPriorMean`.
  Parameters GetPriorStddevs() const;
  Parameters GetPriorMean() const;
  // Returns the indices of the parameters that bundle adjustment of `image_count` images holds
  // constant. Unless `refine_all_intrinsics`, it refines only the focal length and k1.
  std::vector<int> GetConstantIndices(bool refine_all_intrinsics, int image_count) const;
  // Discards an EXIF focal length that the current estimate contradicts. Returns whether it did.
  bool DiscardContradictedFocalLength();

  Projection projection = Projection::kPerspective;
  Parameters parameters{};
  double prior_focal_length_px = 0;
  FocalLengthSource focal_length_source = FocalLengthSource::kEstimated;
  // Some images are rotated by 90 degrees in an unknown direction, so only the radially symmetric
  // parameters are refined.
  bool has_mixed_orientations = false;
  bool should_refine_readout_time = false;
  std::optional<Parameters> factory_parameters;
};

}  // namespace relievo

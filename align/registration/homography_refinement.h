#pragma once

#include <Eigen/Geometry>

#include "align/registration/block_matching.h"
#include "align/registration/descriptor_network.h"
#include "align/registration/warp.h"
#include "relievo/align/align.h"

namespace relievo {

// The lengths of the longer image side at which images are matched.
inline constexpr int kCoarseLongSidePx = 128, kMediumLongSidePx = 256, kFineLongSidePx = 512,
                     kFinestLongSidePx = 900;
inline constexpr int kSmallBlockPx = 8, kMediumBlockPx = 12, kLargeBlockPx = 16;
// The inlier ratio that validates a homography. Partially correct ones reach about 0.22.
inline constexpr double kMinValidInlierRatio = 0.235;

// The fixed image at one working resolution.
struct FixedImageLevel {
  FixedImageLevel(Pyramid<GrayImage>& fixed, double long_side_px);

  void UpdateDescriptors(const DescriptorNetwork& network) {
    descriptors = network.ComputeDescriptors(image);
  }

  Eigen::Matrix3d full_from_level;
  GrayImage image;
  DescriptorMap descriptors;  // Must come from the network that is used with this level.
};

// A moving image and the current estimate of its homography.
class HomographyRefiner {
 public:
  // Throws if either image of `pair` is too small.
  explicit HomographyRefiner(const AlignmentPair& pair);

  // Resamples the moving image onto the pixel grid of `level`.
  GrayImage WarpToLevel(const FixedImageLevel& level);
  BlockScores ComputeBlockScores(const DescriptorNetwork& network, const FixedImageLevel& level,
                                 int block_size_px, int search_radius_px);
  double ComputeInlierRatio(const DescriptorNetwork& network, const FixedImageLevel& level);

  // Right-multiplies the estimate by `update`, a homography in the pixel coordinates of `level`.
  // Ignores an `update` that is not finite.
  void ApplyUpdate(const FixedImageLevel& level, const Eigen::Matrix3d& update);
  void RefineByGaussNewton(const DescriptorNetwork& network, const FixedImageLevel& level,
                           int iteration_count);
  // Fits the estimate robustly to block matches, which suppresses noise in textureless regions.
  // Returns false and changes nothing if too few matches are distinctive.
  bool RefineFromBlockMatches(const BlockScores& scores, const FixedImageLevel& level);
  bool RefineFromBlockMatches(const DescriptorNetwork& network, const FixedImageLevel& level);

  Eigen::Matrix3d moving_from_fixed;  // In full-resolution pixel coordinates.
  bool has_initial_estimate;          // Whether `initial_moving_from_fixed` was set.

 private:
  Pyramid<GrayImage> moving_;
};

}  // namespace relievo

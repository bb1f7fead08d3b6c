#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "relievo/core/image.h"

// Multimodal image registration with dense descriptors, fixed or trained on the input images.

namespace relievo {

struct AlignOptions {
  uint32_t seed = 0;
  // Trains a descriptor network on the pair, instead of matching gradient orientations.
  bool should_train = false;
};

struct AlignmentResult {
  // Homography between pixel coordinates; the center of the first pixel is (0, 0).
  Eigen::Matrix3d moving_from_fixed = Eigen::Matrix3d::Identity();
  // Fraction of the overlapping blocks whose best match is consistent with the homography.
  double inlier_ratio = 0;
  bool is_aligned = false;
};

// Registers two images of one scene that may differ in wavelength and resolution. They must have
// approximately the same field of view and orientation. Throws if a dimension is below 48 px.
AlignmentResult AlignImages(const GrayImage& fixed, const GrayImage& moving,
                            const AlignOptions& options = {});

struct AlignmentPair {
  const GrayImage* fixed;
  const GrayImage* moving;
  // If unset, the initial estimate assumes equal fields of view and coincident image centers.
  std::optional<Eigen::Matrix3d> initial_moving_from_fixed;
};

struct JointAlignmentResult {
  std::vector<float> descriptor_weights;
  std::vector<AlignmentResult> alignments;  // One per input pair.
};

// Trains one descriptor network on all `pairs` while aligning them. Pairs that fail the initial
// alignment are excluded from further training.
JointAlignmentResult TrainAndAlignPairs(std::span<const AlignmentPair> pairs, uint32_t seed = 0);

// Aligns `pair` with pretrained `descriptor_weights`, without further training.
AlignmentResult AlignWithDescriptor(std::span<const float> descriptor_weights,
                                    const AlignmentPair& pair);

// Resamples `moving` onto a fixed image grid of `width` x `height`. Pixels that map outside
// `moving` are NaN.
GrayImage WarpPerspective(const GrayImage& moving, const Eigen::Matrix3d& moving_from_fixed,
                          int width, int height);

}  // namespace relievo

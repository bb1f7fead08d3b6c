#pragma once

#include <span>

#include "align/registration/homography_refinement.h"

namespace relievo {

// Aligns moving images to one fixed image with a descriptor network that is already trained.
class PretrainedAligner {
 public:
  // `fixed` must outlive this object.
  PretrainedAligner(std::span<const float> descriptor_weights, const GrayImage& fixed);

  // Estimates the homography of `refiner` to about one pixel of the fine level. In the returned
  // `inlier_ratio`, distinctive matches have extra weight.
  AlignmentResult SearchHomography(HomographyRefiner& refiner) const;
  // Returns a level with descriptors. `long_side_px` is clamped to the size of the fixed image.
  FixedImageLevel CreateLevel(int long_side_px);

  const DescriptorNetwork& network() const { return network_; }
  const FixedImageLevel& fine_level() const { return fine_level_; }

 private:
  DescriptorNetwork network_;
  Pyramid<GrayImage> fixed_;
  FixedImageLevel coarse_level_, medium_level_, fine_level_;
};

}  // namespace relievo

#pragma once

#include <Eigen/Geometry>

#include "relievo/core/view_source.h"

namespace relievo {

// The pixels of a view that may be sampled: those inside the image bounds that are not masked.
class ValidImageRegion {
 public:
  ValidImageRegion(const ImageSource& source, int view_index);

  // Returns true if `box_px` is inside the image and no masked pixel is within `margin_px` of it.
  bool ContainsBox(const Eigen::AlignedBox2f& box_px, float margin_px) const;

 private:
  Eigen::Array2f image_size_px_;
  Image<int> masked_pixel_integral_;  // Summed-area table; empty if the view has no mask.
};

}  // namespace relievo

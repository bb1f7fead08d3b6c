#pragma once

#include <algorithm>
#include <cmath>

#include "relievo/stereo/label_map.h"

namespace relievo {

// Sets the label to infinity and the confidence to 0 for each pixel of `left` whose match is
// outside `right` or has a disparity that differs by more than 1.
template <typename Backend>
void ApplyLeftRightCheck(const BasicLabelMap<Backend>& right, BasicLabelMap<Backend>& left) {
  const ImageSpan<const float> right_labels = right.label.pixels();
  const LabelMapView left_view(&left);
  Backend::ForEachPixel(
      right_labels.width, right_labels.height, [=] RELIEVO_DEVICE_LAMBDA(int x, int y) {
        const float label = left_view.label(x, y);
        const int right_x = static_cast<int>(static_cast<float>(x) - label + 1.5F) - 1;
        if (right_x >= 0 && right_x < right_labels.width &&
            std::abs(right_labels(right_x, y) - label) <= 1)
          return;
        left_view.label(x, y) = INFINITY;
        left_view.confidence(x, y) = 0;
      });
}

// The confidence of a filled pixel. It is low so that the median filter prefers matched neighbors.
inline constexpr uint8_t kFilledConfidence = 25;

// Returns the smaller of the disparities at the two ends of a gap. An end at the image border is
// infinite; if both are, returns `fallback_disparity`.
constexpr float SelectBackgroundDisparity(float left_disparity, float right_disparity,
                                          float fallback_disparity) {
  const float min_disparity = std::min(left_disparity, right_disparity);
  return min_disparity == INFINITY ? fallback_disparity : min_disparity;
}

// Fills each horizontal run of infinite labels with `SelectBackgroundDisparity`, because occluded
// pixels belong to the farther surface.
void FillOcclusions(float fallback_disparity, LabelMap& label_map);

}  // namespace relievo

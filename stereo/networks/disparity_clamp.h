#pragma once

#include <algorithm>

#include "relievo/stereo/label_map.h"

namespace relievo {

// Maps NaN, which a user's model may return, to the minimum.
constexpr float ClampDisparity(float disparity, LabelRange range) {
  return std::min(std::max(static_cast<float>(range.first), disparity),
                  static_cast<float>(range.last));
}

}  // namespace relievo

#include "relievo/align/spectral_index.h"

#include <algorithm>

namespace relievo {

GrayImage ComputeNormalizedDifference(GrayImage first, const GrayImage& second) {
  std::ranges::transform(first, second, first.begin(), [](float first_value, float second_value) {
    return (first_value - second_value) / (first_value + second_value);
  });
  return first;
}

}  // namespace relievo

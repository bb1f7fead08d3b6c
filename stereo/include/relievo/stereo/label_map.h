#pragma once

#include <cstdint>
#include <type_traits>

#include "relievo/core/image.h"

namespace relievo {

// The matching result for each pixel of the reference image. A label is a disparity for a rectified
// pair and the index of an inverse-depth plane for a plane sweep.
template <typename Backend>
struct BasicLabelMap {
  // With subpixel precision; NaN where no label was searched.
  Image<float, Backend> label;
  // For a method with a classifier, 255 times the probability that the error is at most 1 label.
  Image<uint8_t, Backend> confidence;
  // Equals `label` unless another candidate has a plausible score.
  Image<float, Backend> second_best_label;
};
using LabelMap = BasicLabelMap<Cpu>;

// A non-owning view of a label map, for kernels. `Qualifier` adds const for a read-only view.
template <template <typename> typename Qualifier>
struct BasicLabelMapView {
  BasicLabelMapView() = default;
  // The view is empty if `label_map` is null.
  template <typename LabelMapType>
  explicit BasicLabelMapView(LabelMapType* label_map) {
    if (label_map == nullptr) return;
    label = label_map->label.pixels();
    confidence = label_map->confidence.pixels();
    second_best_label = label_map->second_best_label.pixels();
  }

  constexpr bool empty() const { return label.data == nullptr; }

  ImageSpan<Qualifier<float>> label;
  ImageSpan<Qualifier<uint8_t>> confidence;
  ImageSpan<Qualifier<float>> second_best_label;
};
using ConstLabelMapView = BasicLabelMapView<std::add_const_t>;
using LabelMapView = BasicLabelMapView<std::type_identity_t>;

// The closed interval [`first`, `last`].
struct LabelRange {
  int first = 0;
  int last = 0;

  constexpr int count() const { return last - first + 1; }
  // Divides the range by 2^`level`, rounding outward.
  LabelRange ScaleToLevel(int level) const { return {first >> level, -(-last >> level)}; }
};

}  // namespace relievo

#pragma once

#include <cstdint>

#include "relievo/stereo/label_map.h"

namespace relievo {

inline constexpr int kMaxSourceCount = 8;

// The result of sweeping the reference view against one source view.
template <typename Backend>
struct BasicPairLabels {
  BasicLabelMap<Backend> label_map;
  float inverse_depth_step = 0;  // Per label.
};
using PairLabels = BasicPairLabels<Cpu>;

template <typename Backend>
struct BasicMergedDepth {
  Image<float, Backend> inverse_depth;  // 0 where no pair has a label.
  Image<uint8_t, Backend> confidence;
};
using MergedDepth = BasicMergedDepth<Cpu>;

// Selects at each pixel the hypothesis with the highest total confidence among the `pairs` within
// one label of it, and averages those inliers, weighted by confidence and precision. Inliers raise
// the merged confidence and outliers lower it.
template <typename Backend = Cpu>
BasicMergedDepth<Backend> MergePairs(NonDeducedSpan<BasicPairLabels<Backend>> pairs);

}  // namespace relievo

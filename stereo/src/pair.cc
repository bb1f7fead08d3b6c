#include "relievo/stereo/pair.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "relievo/core/error.h"
#include "relievo/core/resample.h"
#include "stereo/internal/pair_matcher.h"

namespace relievo {

float GetNominalMatchCost(CostKind kind) {
  constexpr float kWindowCost = 10;
  constexpr float kLearnedCost = 8;
  constexpr float kLearnedAccurateCost = 8;
  if (kind == CostKind::kLearnedAccurate) return kLearnedAccurateCost;
  return kind == CostKind::kLearned ? kLearnedCost : kWindowCost;
}

int SelectCoarsestLevel(LabelRange range) {
  constexpr double kMaxCellsPerPixel = 1.5;  // Cost cells per full-resolution pixel.
  int level = FindLevelForLabelCount(range, kMaxTileLabels);
  while (range.ScaleToLevel(level).count() > std::ldexp(kMaxCellsPerPixel, 2 * level)) ++level;
  return level;
}

LabelRange GetRequestedRange(int width, const PairOptions& options) {
  const int min_disparity = options.min_disparity.value_or(0);
  const int max_disparity = options.max_disparity.value_or(width);
  if (min_disparity > max_disparity || min_disparity >= width || max_disparity <= -width) {
    throw Error(
        "the range from {} to {} contains no valid disparity for an image width of {} pixels",
        min_disparity, max_disparity, width);
  }
  // A disparity whose magnitude exceeds `width` has no match.
  const int clamped_min_disparity = std::max(min_disparity, -width);
  if (options.max_disparity) return {clamped_min_disparity, std::min(max_disparity, width)};
  const int first_label = options.min_disparity ? clamped_min_disparity : -width / 2;
  return {first_label, std::max(first_label, 0) + width * 2 / 3};
}

void CheckDisparityRange(int width, LabelRange range) {
  constexpr int kMaxStateBytes = 1 << 27;
  if (range.count() <= kMaxStateBytes / width) return;
  throw Error(
      "an image width of {} pixels allows at most {} disparities, but the range has {}; give a "
      "narrower range",
      width, kMaxStateBytes / width, range.count());
}

PriorSurfaces GetRequestedSurfaces(const PairOptions& options, LabelRange range, int width,
                                   int height) {
  PriorSurfaces surfaces =
      options.make_prior_surfaces ? options.make_prior_surfaces(range) : PriorSurfaces();
  for (const Image<float>& surface : surfaces) {
    if (surface.width() == width && surface.height() == height) continue;
    throw Error("size mismatch: the prior is {}x{} pixels, but the images are {}x{}",
                surface.width(), surface.height(), width, height);
  }
  return surfaces;
}

PriorSurfaces PrepareLevelSurfaces(StereoSide side, int level, const PriorSurfaces& surfaces,
                                   Image<float> coarse_labels) {
  PriorSurfaces level_surfaces = WarpSurfaces(side, level, surfaces);
  InvalidateInconsistentSurfaces({std::move(coarse_labels)}, level_surfaces);
  return level_surfaces;
}

LabelRange ComputeConfidentRange(const LabelMap& label_map, int level, LabelRange initial_range,
                                 bool is_min_fixed) {
  constexpr int kMinConfidence = 180;
  std::vector<float> confident_labels;
  for (size_t i = 0; i < label_map.label.size(); ++i) {
    if (label_map.confidence[i] >= kMinConfidence) confident_labels.push_back(label_map.label[i]);
  }
  if (confident_labels.size() < label_map.label.size() / 20 + 1) return initial_range;
  std::ranges::sort(confident_labels);
  const float lower_quantile = confident_labels[confident_labels.size() / 1000];
  const float upper_quantile =
      confident_labels[confident_labels.size() - 1 - confident_labels.size() / 1000];
  const float margin = 2 + (upper_quantile - lower_quantile) / 8;
  const auto scale = static_cast<float>(1 << level);
  return {is_min_fixed ? initial_range.first
                       : static_cast<int>(std::floor((lower_quantile - margin) * scale)),
          static_cast<int>(std::ceil((upper_quantile + 2 * margin) * scale))};
}

Disparities PreprocessAndMatchPair(const GrayImage& left, const GrayImage& right,
                                   const PairOptions& options, const PairMatchFunction& match) {
  if (options.cost == CostKind::kLearned && !options.describe) {
    throw Error("the learned cost requires a descriptor function in PairOptions::describe");
  }
  if (options.cost == CostKind::kLearnedAccurate && options.decision_network == nullptr) {
    throw Error("the accurate learned cost requires a network in PairOptions::decision_network");
  }
  if (left.width() != right.width() || left.height() != right.height() || left.empty()) {
    throw Error(
        "the images are {}x{} and {}x{} pixels; a rectified pair must have equal, nonzero sizes",
        left.width(), left.height(), right.width(), right.height());
  }
  // Data from 10-bit and 12-bit sensors often occupies only the low bits of a 16-bit file.
  constexpr float kDarkThreshold = 64;
  const auto is_dark = [](const GrayImage& image) {
    return std::ranges::all_of(image, [](float intensity) { return intensity < kDarkThreshold; });
  };
  if (!is_dark(left) || !is_dark(right)) return match(left, right);
  const float gain = 255 / std::max({std::ranges::max(left), std::ranges::max(right), 1e-3F});
  const auto apply_gain = [gain](float intensity) { return intensity * gain; };
  return match(TransformImage(left, apply_gain), TransformImage(right, apply_gain));
}

Disparities MatchPair(const GrayImage& left, const GrayImage& right, const PairOptions& options) {
  return PreprocessAndMatchPair(
      left, right, options,
      [&](const GrayImage& preprocessed_left, const GrayImage& preprocessed_right) {
        return PairMatcher<Cpu>(preprocessed_left, preprocessed_right, options).Run();
      });
}

}  // namespace relievo

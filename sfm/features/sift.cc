#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "relievo/core/resample.h"
#include "relievo/sfm/features.h"
#include "sfm/features/sift_descriptor.h"

namespace relievo {
namespace {

// Converts from octave coordinates to input image coordinates.
FeatureKeypoint ToKeypoint(const DogExtremum& extremum, const std::vector<Octave>& octaves) {
  const float pixel_size = octaves[extremum.octave_index].pixel_size;
  return {extremum.x * pixel_size + 0.5F, extremum.y * pixel_size + 0.5F};
}

template <typename T>
T GetKeypointPixel(const Image<T>& image, const FeatureKeypoint& keypoint) {
  return image.AtClamped(static_cast<int>(keypoint.x), static_cast<int>(keypoint.y));
}

// Keeps the `max_count` best `extrema` in their original order. A score is divided by the square
// root of its rank within its grid cell, so that low-contrast regions retain features.
void SelectDistributedExtrema(size_t max_count, const std::vector<Octave>& octaves,
                              float cell_size_px, std::vector<DogExtremum>& extrema) {
  if (extrema.size() <= max_count) return;
  std::vector<std::pair<float, size_t>> scored_indices;
  scored_indices.reserve(extrema.size());
  for (const DogExtremum& extremum : extrema) {
    scored_indices.emplace_back(
        extremum.contrast * std::sqrt(extremum.sigma * octaves[extremum.octave_index].pixel_size),
        scored_indices.size());
  }
  std::ranges::sort(scored_indices, std::greater());
  Image<int> cell_counts(64, 64, 0);
  for (auto& [score, index] : scored_indices) {
    const FeatureKeypoint keypoint = ToKeypoint(extrema[index], octaves);
    int& rank_in_cell = cell_counts.pixels().AtClamped(static_cast<int>(keypoint.x / cell_size_px),
                                                       static_cast<int>(keypoint.y / cell_size_px));
    score /= std::sqrt(static_cast<float>(++rank_in_cell));
  }
  std::ranges::nth_element(
      scored_indices, scored_indices.begin() + static_cast<ptrdiff_t>(max_count), std::greater());
  scored_indices.resize(max_count);
  std::ranges::sort(scored_indices, {}, &std::pair<float, size_t>::second);
  for (size_t i = 0; i < max_count; ++i) extrema[i] = extrema[scored_indices[i].second];
  extrema.resize(max_count);
}

}  // namespace

ImageSize ComputeFeatureImageSize(ImageSize full_size) {
  const int long_side_px = std::max(full_size.width, full_size.height);
  return LimitLongSide(full_size, long_side_px >= 2800  ? std::min((long_side_px + 1) / 2, 3200)
                                  : long_side_px > 2000 ? 1600
                                                        : long_side_px);
}

ImageFeatures ExtractFeatures(const ColorImage& image, const Image<uint8_t>& mask) {
  constexpr int kUpsamplingThresholdPx = 1100;
  const int long_side_px = std::max(image.width(), image.height());
  const std::vector<Octave> octaves =
      BuildScaleSpace(ToGray(image), long_side_px < kUpsamplingThresholdPx);
  std::vector<DogExtremum> extrema = DetectDogExtrema(octaves);
  if (!mask.empty()) {
    std::erase_if(extrema, [&](const DogExtremum& extremum) {
      return GetKeypointPixel(mask, ToKeypoint(extremum, octaves)) == 0;
    });
  }
  // One fifth of the feature budget is reserved for secondary orientations.
  SelectDistributedExtrema(kMaxFeatureCount * 4 / 5, octaves, static_cast<float>(long_side_px) / 16,
                           extrema);

  // Levels are processed from coarse to fine, so that truncation drops the finest features.
  const auto get_level_key = [](const DogExtremum& extremum) {
    return std::pair(extremum.octave_index, extremum.level_index);
  };
  std::ranges::stable_sort(extrema, std::greater(), get_level_key);
  ImageFeatures features;
  for (auto level_begin = extrema.begin(); level_begin != extrema.end();) {
    const auto level_end = std::ranges::upper_bound(
        level_begin, extrema.end(), get_level_key(*level_begin), std::greater(), get_level_key);
    const GrayImage& level = octaves[level_begin->octave_index].levels[level_begin->level_index];
    std::vector<DogExtremum> oriented_extrema;
    AssignOrientations(level, {std::exchange(level_begin, level_end), level_end}, oriented_extrema);
    oriented_extrema.resize(
        std::min(oriented_extrema.size(), kMaxFeatureCount - features.keypoints.size()));
    ComputeSiftDescriptors(level, oriented_extrema, features.descriptors);
    for (const DogExtremum& extremum : oriented_extrema) {
      FeatureKeypoint& keypoint = features.keypoints.emplace_back(ToKeypoint(extremum, octaves));
      keypoint.color = GetKeypointPixel(image, keypoint);
    }
  }
  return features;
}

}  // namespace relievo

#include "device/cuda/engine.h"
#include "device/cuda/launch.h"
#include "stereo/internal/occlusion.h"

namespace relievo {
namespace {

// A warp processes 32 pixels of a row, and scans outward for the ends of their gaps, 32 pixels per
// iteration.
struct OcclusionFillKernel {
  static constexpr int kRowCount = 8;
  static constexpr int kThreadCount = kRowCount * kWarpSize;

  ImageSpan<const float> input;
  ImageSpan<float> output;
  ImageSpan<uint8_t> confidence;
  float fallback_disparity;

  __device__ void operator()() const {
    const int x = GetBlockColumn() * kWarpSize + GetLaneIndex();
    const int y = GetBlockRow() * kRowCount + GetWarpIndex();
    if (y >= input.height) return;
    float label = x < input.width ? input(x, y) : INFINITY;
    const bool is_invalid = x < input.width && label == INFINITY;
    if (__ballot_sync(kFullWarpMask, is_invalid) != 0) {
      const float background_label = SelectBackgroundDisparity(
          FindNearestValidLabel(x, y, -1), FindNearestValidLabel(x, y, 1), fallback_disparity);
      if (is_invalid) label = background_label;
      if (is_invalid) confidence(x, y) = kFilledConfidence;
    }
    if (x < input.width) output(x, y) = label;
  }

  // Returns the first valid label from `x` on in direction `dx` (-1 or 1), or infinity if none.
  __device__ float FindNearestValidLabel(int x, int y, int dx) const {
    uint32_t search_mask = dx < 0 ? ~0U >> (31 - GetLaneIndex()) : ~0U << GetLaneIndex();
    float nearest_label = INFINITY;
    for (; x >= 0 && x - GetLaneIndex() < input.width; x += dx * kWarpSize, search_mask = ~0U) {
      const float label = x < input.width ? input(x, y) : INFINITY;
      const auto valid_mask =
          static_cast<int>(__ballot_sync(kFullWarpMask, label != INFINITY) & search_mask);
      const float candidate_label = __shfl_sync(
          kFullWarpMask, label, (dx < 0 ? 31 - __clz(valid_mask) : __ffs(valid_mask) - 1) & 31);
      if (nearest_label == INFINITY && valid_mask != 0) nearest_label = candidate_label;
      if (__ballot_sync(kFullWarpMask, nearest_label == INFINITY) == 0) break;
    }
    return nearest_label;
  }
};

}  // namespace

void FillOcclusions(float fallback_disparity, BasicLabelMap<Gpu>& label_map) {
  Image<float, Gpu> filled_labels(label_map.label.width(), label_map.label.height());
  LaunchKernel(OcclusionFillKernel{label_map.label.pixels(), filled_labels.pixels(),
                                   label_map.confidence.pixels(), fallback_disparity},
               CountTiles(filled_labels.width()),
               (filled_labels.height() + OcclusionFillKernel::kRowCount - 1) /
                   OcclusionFillKernel::kRowCount);
  label_map.label = std::move(filled_labels);
}

}  // namespace relievo

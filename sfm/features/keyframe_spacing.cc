#include "relievo/sfm/keyframe_spacing.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <tuple>

namespace relievo {
namespace {

// Returns the sharpest frame of [`begin_index`, `end_index`) whose path length is within `radius`
// of `center`, or else the nearest. The range must not be empty.
int SelectFrameNear(std::span<const FrameRecord> frames, int begin_index, int end_index,
                    double center, double radius) {
  return std::ranges::max(std::views::iota(begin_index, end_index), {}, [&](int index) {
    const double distance = std::abs(frames[index].path_length - center);
    return std::tuple(-std::max(distance, radius), frames[index].sharpness, -distance);
  });
}

}  // namespace

int CountDistinctViews(std::span<const FrameRecord> frames) {
  constexpr double kMinIntervalLength = 0.1;
  return frames.empty() ? 0 : static_cast<int>(frames.back().path_length / kMinIntervalLength);
}

std::vector<int> SelectEvenlySpacedFrames(std::span<const FrameRecord> frames, int count) {
  // Selecting within the central half of each interval keeps a baseline between neighbors.
  constexpr double kRadiusFraction = 0.25;
  const auto frame_count = static_cast<int>(frames.size());
  count = std::min(count, frame_count);
  std::vector<int> indices;
  for (int i = 0; i < count; ++i) {
    const double interval_length = frames.back().path_length / count;
    // The range leaves one frame for each later interval.
    indices.push_back(SelectFrameNear(frames, indices.empty() ? 0 : indices.back() + 1,
                                      frame_count - (count - 1 - i), (i + 0.5) * interval_length,
                                      kRadiusFraction * interval_length));
  }
  return indices;
}

std::optional<int> SelectMiddleFrame(std::span<const FrameRecord> frames, int first_index,
                                     int last_index) {
  // Small, so that a bisection nearly halves the interval.
  constexpr double kRadiusFraction = 0.1;
  if (last_index - first_index < 2) return std::nullopt;
  const double start = frames[first_index].path_length, end = frames[last_index].path_length;
  return SelectFrameNear(frames, first_index + 1, last_index, (start + end) / 2,
                         kRadiusFraction * (end - start));
}

}  // namespace relievo

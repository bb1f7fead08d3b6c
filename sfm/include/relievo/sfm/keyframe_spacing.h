#pragma once

#include <optional>
#include <span>
#include <vector>

// Selects sharp video frames at given positions along the camera path.
namespace relievo {

struct FrameRecord {
  double sharpness = 0;
  // The view change that has accumulated since the first frame. The unit is the largest change
  // that `KeyframeSelector` allows between keyframes.
  double path_length = 0;
};

// Returns the largest number of keyframes that still have a usable baseline.
int CountDistinctViews(std::span<const FrameRecord> frames);

// Divides the path into `count` equal intervals, and returns the ascending indices of a sharp frame
// near the center of each. Returns all frames if there are fewer than `count`.
std::vector<int> SelectEvenlySpacedFrames(std::span<const FrameRecord> frames, int count);

// Returns a sharp frame near the middle of the path between two frames, unless they are adjacent.
std::optional<int> SelectMiddleFrame(std::span<const FrameRecord> frames, int first_index,
                                     int last_index);

}  // namespace relievo

#pragma once

#include <functional>
#include <set>
#include <span>

#include "relievo/core/image.h"
#include "relievo/sfm/keyframe_spacing.h"

namespace relievo {

// Random access to the frames of a video, which is expensive to decode.
struct FrameSource {
  // Makes these frames readable. It is called at most once.
  std::function<void(const std::set<int>& frame_indices)> prepare_frames;
  // Reads a keyframe or a prepared frame, at a resolution that suits feature extraction.
  std::function<ColorImage(int frame_index)> read_frame;
};

// Returns `keyframe_indices` plus the frames that prevent the model from splitting. A link between
// consecutive keyframes is weak if it has few verified SIFT matches, or shares few with an adjacent
// link. Each weak link is bisected, up to three times.
std::set<int> BridgeWeakLinks(std::span<const FrameRecord> frames, std::set<int> keyframe_indices,
                              const FrameSource& source);

}  // namespace relievo

#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "relievo/core/image.h"
#include "relievo/sfm/keyframe_spacing.h"

namespace relievo {

// Selects keyframes from a video by tracking corners. A keyframe is the sharpest frame of each
// interval in which the parallax, displacement or deformation since the last keyframe becomes
// large, or the tracked overlap becomes small. If consecutive frames differ that much, every frame
// is a keyframe.
class KeyframeSelector {
 public:
  using KeyframeCallback = std::function<void(int frame_index, const ColorImage& frame)>;

  explicit KeyframeSelector(KeyframeCallback on_keyframe, bool is_equirectangular = false);
  ~KeyframeSelector();

  void AddFrame(ColorImage frame);
  // Emits the pending keyframe candidate, if any. Call this after the last frame.
  void FlushKeyframe();

  // Returns one record per added frame.
  const std::vector<FrameRecord>& GetFrameRecords() const;

 private:
  struct State;

  KeyframeCallback on_keyframe_;
  bool is_equirectangular_;
  std::unique_ptr<State> state_;
};

}  // namespace relievo

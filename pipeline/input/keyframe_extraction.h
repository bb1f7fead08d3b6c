#pragma once

#include <span>
#include <string>
#include <vector>

#include "pipeline/runtime/output_directory.h"
#include "relievo/core/progress.h"
#include "relievo/pipeline/options.h"

namespace relievo {

struct KeyframeList {
  std::vector<std::string> names;  // "VIDEO_FRAME.jpg": the video's number and the frame's index.
  std::vector<std::string> warnings;
  std::vector<std::string> notes;
};

// Selects the keyframes of `video_paths`, and writes them with their tags to `directory`, along
// with frames that the result does not list. Of several videos, an unusable one is skipped.
KeyframeList WriteKeyframes(std::span<const Path> video_paths, const VideoOptions& options,
                            OutputDirectory& directory, Progress& progress);

}  // namespace relievo

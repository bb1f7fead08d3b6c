#pragma once

#include <vector>

#include "relievo/core/progress.h"
#include "relievo/io/file.h"
#include "relievo/pipeline/reconstruct.h"

namespace relievo {

// Returns `input_path` if it is a video, or the videos in it if it has fewer than two images.
// Throws if it has images and `options` sets a keyframe count.
std::vector<Path> FindInputVideos(const Path& input_path, const ReconstructOptions& options);

// Returns the image directory of a run: `input_path` or, for videos, `output_directory`/frames,
// into which it extracts their keyframes.
Path ExtractKeyframesIfVideo(const Path& input_path, const Path& output_directory,
                             const ReconstructOptions& options, Progress& progress);

}  // namespace relievo

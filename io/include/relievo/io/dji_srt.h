#pragma once

#include "relievo/io/file.h"
#include "relievo/io/gnss_track.h"

// The GNSS positions that DJI drones record as subtitles beside a video.
namespace relievo {

// Returns the .SRT or .srt file with the stem of `video_path`, or an empty path.
Path FindSrtFile(const Path& video_path);

// Reads the subtitles that have `latitude` and `longitude` fields with a valid position. Other
// subtitles are ignored, so the result may be empty.
GnssTrack ReadDjiSrt(const Path& path);

}  // namespace relievo

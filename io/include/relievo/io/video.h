#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "relievo/io/photo.h"

// Video decoding through the ffmpeg and ffprobe programs. Frames are rotated upright, deinterlaced
// and resampled to square pixels. HDR is tone-mapped to sRGB.

namespace relievo {

enum class HdrTransfer { kHlg, kPq };

struct VideoHeader {
  ImageSize size;
  double duration_s = 0;
  double declared_frame_count = 0;        // 0 if the container states none.
  std::optional<double> creation_time_s;  // Seconds since 1970.
  std::optional<HdrTransfer> hdr_transfer;
  bool is_equirectangular = false;  // 360 by 180 degrees, by the spherical metadata.
};

// Throws if `path` is not a video, or is a spherical one whose projection is not supported.
VideoHeader ReadVideoHeader(const Path& path);

struct VideoDecodingSummary {
  int frame_count = 0;
  bool is_truncated = false;
};

// Calls `on_frame` for each frame in order. Throws if there is no frame or ffmpeg fails.
VideoDecodingSummary ReadVideoFrames(const Path& path, const VideoHeader& header,
                                     const std::function<void(ColorImage)>& on_frame);

// Returns the ascending presentation times of the `frame_count` frames that `ReadVideoFrames`
// decodes, in seconds after the first.
std::vector<double> ReadFrameTimes(const Path& path, int frame_count);

}  // namespace relievo

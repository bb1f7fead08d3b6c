#pragma once

#include <optional>
#include <string_view>

#include "relievo/io/file.h"
#include "relievo/io/gnss_track.h"

// The GNSS positions in the GoPro Metadata Format (GPMF), a data stream of GoPro's videos.
namespace relievo {

// Returns the GPS9 or else the GPS5 samples of one `payload`, spaced evenly from `start_s` to
// `end_s`. Omits samples that are malformed, have no fix, or have a dilution of precision above 10.
// Returns nothing if `payload` has no GPS stream.
std::optional<GnssTrack> ParseGpmfPayload(std::string_view payload, double start_s, double end_s);

// Returns the samples of all payloads, or nothing if the video has no GPS stream.
std::optional<GnssTrack> ReadGpmfTrack(const Path& video_path);

}  // namespace relievo

#pragma once

#include <optional>
#include <vector>

#include "relievo/core/survey.h"

// The GNSS positions of a camera during a video.
namespace relievo {

struct GnssSample {
  double start_s, end_s;  // From the start of the video.
  GnssPosition gnss;      // Longitude and latitude in degrees; height in meters, or NaN.
  bool is_height_ellipsoidal = false;
};
using GnssTrack = std::vector<GnssSample>;  // By ascending `start_s`.

// Appends `sample` unless its interval is empty, or its position is out of range or is the (0, 0)
// of a receiver without a fix. An implausible height becomes NaN.
void AppendValidSample(GnssSample sample, GnssTrack& track);

// Returns nothing if no sample covers `time_s`.
std::optional<GnssSample> FindSampleAt(const GnssTrack& track, double time_s);

}  // namespace relievo

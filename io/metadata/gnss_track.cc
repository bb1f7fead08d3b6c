#include "relievo/io/gnss_track.h"

#include <algorithm>

#include "io/metadata/drone_tags.h"

namespace relievo {

void AppendValidSample(GnssSample sample, GnssTrack& track) {
  Eigen::Vector3d& position = sample.gnss.position;
  AcquisitionTags validated;
  SetGnssPosition(position.x(), position.y(), position.z(), validated);
  if (!validated.gnss || !(sample.start_s < sample.end_s)) return;
  position = validated.gnss->position;
  track.push_back(sample);
}

std::optional<GnssSample> FindSampleAt(const GnssTrack& track, double time_s) {
  const auto next = std::ranges::upper_bound(track, time_s, {}, &GnssSample::start_s);
  if (next == track.begin() || !(time_s <= std::prev(next)->end_s)) return std::nullopt;
  return *std::prev(next);
}

}  // namespace relievo

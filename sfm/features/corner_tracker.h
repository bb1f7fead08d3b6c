#pragma once

#include <cstdint>
#include <map>
#include <opencv2/core.hpp>
#include <vector>

namespace relievo {

// The positions of tracked corners in one frame, in pixels, by track id.
using TrackPositions = std::map<int64_t, cv::Point2f>;

// Tracks Shi-Tomasi corners through consecutive frames with pyramidal Lucas-Kanade.
class CornerTracker {
 public:
  // Continues the tracks that pass a forward-backward check, and starts new ones where there are
  // none. `frame` is 8-bit gray; a change of size ends all tracks.
  const TrackPositions& TrackFrame(const cv::Mat& frame);

 private:
  void ContinueTracks(const std::vector<cv::Mat>& pyramid);
  void StartTracks(const cv::Mat& frame);

  std::vector<cv::Mat> previous_pyramid_;
  TrackPositions positions_;
  size_t detected_track_count_ = 0;  // Just after the last detection.
  int64_t next_track_id_ = 0;
};

}  // namespace relievo

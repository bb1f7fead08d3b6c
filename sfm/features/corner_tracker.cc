#include "sfm/features/corner_tracker.h"

#include <opencv2/imgproc.hpp>
#include <opencv2/video/tracking.hpp>
#include <ranges>

namespace relievo {
namespace {

const cv::Size kTrackingWindowPx(15, 15);
constexpr int kMaxTrackingLevel = 3;

}  // namespace

const TrackPositions& CornerTracker::TrackFrame(const cv::Mat& frame) {
  constexpr double kRedetectionFraction = 0.9;
  std::vector<cv::Mat> pyramid;
  cv::buildOpticalFlowPyramid(frame, pyramid, kTrackingWindowPx, kMaxTrackingLevel);
  if (positions_.empty() || previous_pyramid_[0].size() != frame.size()) {
    positions_.clear();
  } else {
    ContinueTracks(pyramid);
  }
  previous_pyramid_ = std::move(pyramid);
  if (static_cast<double>(positions_.size()) <=
      kRedetectionFraction * static_cast<double>(detected_track_count_))
    StartTracks(frame);
  return positions_;
}

void CornerTracker::ContinueTracks(const std::vector<cv::Mat>& pyramid) {
  constexpr double kMaxRoundTripErrorPx = 1;
  const auto previous_points = positions_ | std::views::values | std::ranges::to<std::vector>();
  std::vector<cv::Point2f> points, round_trip_points;
  std::vector<uint8_t> forward_status, backward_status;
  cv::calcOpticalFlowPyrLK(previous_pyramid_, pyramid, previous_points, points, forward_status,
                           cv::noArray(), kTrackingWindowPx, kMaxTrackingLevel);
  cv::calcOpticalFlowPyrLK(pyramid, previous_pyramid_, points, round_trip_points, backward_status,
                           cv::noArray(), kTrackingWindowPx, kMaxTrackingLevel);
  const cv::Rect2f bounds({}, cv::Size2f(pyramid[0].size()));
  auto track = positions_.begin();
  for (size_t i = 0; i < points.size(); ++i) {
    const bool is_tracked =
        forward_status[i] != 0 && backward_status[i] != 0 && bounds.contains(points[i]) &&
        cv::norm(round_trip_points[i] - previous_points[i]) < kMaxRoundTripErrorPx;
    track->second = points[i];
    track = is_tracked ? std::next(track) : positions_.erase(track);
  }
}

void CornerTracker::StartTracks(const cv::Mat& frame) {
  constexpr int kMaxTrackCount = 400;
  constexpr double kMinRelativeResponse = 0.01;
  const int min_distance_px = std::max(frame.cols, frame.rows) / 40 + 1;
  cv::Mat mask(frame.size(), CV_8U, cv::Scalar(255));
  for (const cv::Point2f& point : positions_ | std::views::values)
    cv::circle(mask, point, min_distance_px, cv::Scalar(0), cv::FILLED);
  // The tracks that ended leave room for at least one, as a limit of 0 would mean no limit.
  std::vector<cv::Point2f> corners;
  cv::goodFeaturesToTrack(frame, corners, kMaxTrackCount - static_cast<int>(positions_.size()),
                          kMinRelativeResponse, min_distance_px, mask);
  for (const cv::Point2f& corner : corners) positions_.emplace(next_track_id_++, corner);
  detected_track_count_ = positions_.size();
}

}  // namespace relievo

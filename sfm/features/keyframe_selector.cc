#include "relievo/sfm/keyframe_selector.h"

#include <algorithm>
#include <cmath>
#include <opencv2/imgproc.hpp>
#include <vector>

#include "relievo/core/resample.h"
#include "sfm/features/corner_tracker.h"
#include "sfm/features/view_change.h"

namespace relievo {
namespace {

// Returns a view of the pixels of `image`, without copying them.
cv::Mat WrapAsCvMat(const GrayImage& image) {
  return {image.height(), image.width(), CV_32F, const_cast<float*>(image.begin())};
}

// Returns the Laplacian norm of `image`, weighted by its ratio to that of `half_resolution_image`.
// The ratio depends on blur but little on the scene content.
double ComputeSharpness(const GrayImage& image, const GrayImage& half_resolution_image) {
  const auto compute_laplacian_norm = [](const GrayImage& input) {
    cv::Mat laplacian;
    cv::Laplacian(WrapAsCvMat(input), laplacian, CV_32F);
    return cv::norm(laplacian) + 1;
  };
  const double laplacian_norm = compute_laplacian_norm(image);
  return laplacian_norm * std::sqrt(laplacian_norm / compute_laplacian_norm(half_resolution_image));
}

}  // namespace

struct KeyframeSelector::State {
  struct Candidate {
    ColorImage frame;
    int frame_index = 0;
    double sharpness = 0;
    TrackPositions tracks;
  };

  CornerTracker tracker;
  std::vector<FrameRecord> frames;
  // Of the last keyframe or, until there is one, of the first frame.
  TrackPositions reference_tracks;
  double reference_path_length = 0;
  bool has_keyframe = false;
  Candidate candidate;
};

KeyframeSelector::KeyframeSelector(KeyframeCallback on_keyframe, bool is_equirectangular)
    : on_keyframe_(std::move(on_keyframe)),
      is_equirectangular_(is_equirectangular),
      state_(std::make_unique<State>()) {}

KeyframeSelector::~KeyframeSelector() = default;

void KeyframeSelector::AddFrame(ColorImage frame) {
  constexpr int kMaxSharpnessLongSidePx = 1000, kMaxTrackingLongSidePx = 500;
  // A frame is a candidate if its view change is between this and 1.
  constexpr double kMinViewChange = 0.45;
  GrayImage gray_frame = ToGray(frame);
  const auto get_long_side_px = [&] { return std::max(gray_frame.width(), gray_frame.height()); };
  while (get_long_side_px() > kMaxSharpnessLongSidePx) gray_frame = Downsample2x(gray_frame);
  GrayImage half_frame = Downsample2x(gray_frame);
  const double sharpness = ComputeSharpness(gray_frame, half_frame);
  if (!is_equirectangular_ && get_long_side_px() > kMaxTrackingLongSidePx)
    gray_frame = std::move(half_frame);
  cv::Mat byte_frame;
  WrapAsCvMat(gray_frame).convertTo(byte_frame, CV_8U);

  State& state = *state_;
  const TrackPositions& tracks = state.tracker.TrackFrame(byte_frame);
  if (state.frames.empty()) state.reference_tracks = tracks;
  const auto compute_view_change = [&] {
    return ComputeViewChange(state.reference_tracks, tracks, {byte_frame.cols, byte_frame.rows},
                             is_equirectangular_);
  };
  double view_change = compute_view_change();
  if (view_change > (state.has_keyframe ? 1 : 1 - kMinViewChange)) {
    FlushKeyframe();
    view_change = compute_view_change();
  }
  if ((!state.has_keyframe || view_change >= kMinViewChange) &&
      sharpness > state.candidate.sharpness)
    state.candidate = {std::move(frame), static_cast<int>(state.frames.size()), sharpness, tracks};
  const double previous_path_length = state.frames.empty() ? 0 : state.frames.back().path_length;
  state.frames.push_back(
      {sharpness,
       std::max(previous_path_length, state.reference_path_length + std::min(view_change, 1.0))});
}

void KeyframeSelector::FlushKeyframe() {
  State::Candidate candidate = std::exchange(state_->candidate, {});
  if (candidate.frame.empty()) return;
  on_keyframe_(candidate.frame_index, candidate.frame);
  state_->reference_tracks = std::move(candidate.tracks);
  state_->reference_path_length = state_->frames[candidate.frame_index].path_length;
  state_->has_keyframe = true;
}

const std::vector<FrameRecord>& KeyframeSelector::GetFrameRecords() const { return state_->frames; }

}  // namespace relievo

#include "pipeline/input/keyframe_extraction.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

#include "pipeline/input/staged_video.h"
#include "relievo/core/error.h"
#include "relievo/core/text.h"
#include "relievo/io/dji_srt.h"
#include "relievo/io/gpmf.h"
#include "relievo/mvs/view_selection.h"
#include "relievo/sfm/dual_fisheye.h"
#include "relievo/sfm/keyframe_bridging.h"
#include "relievo/sfm/keyframe_selector.h"

namespace relievo {
namespace {

struct VideoSelection {
  StagedVideo video;
  std::vector<FrameRecord> frames;
  std::vector<double> frame_times_s;
  GnssTrack gnss_track;
  std::set<int> keyframe_indices;
};

// Stitching needs the calibration of both lenses, which only the camera's software has.
void RejectDualFisheye(const Path& video_path, const ColorImage& frame) {
  if (!IsDualFisheye(frame)) return;
  throw Error(
      "cannot use {}: it is an unstitched dual-fisheye video; export it as equirectangular with "
      "the camera's software, or extract one lens with `ffmpeg -i VIDEO -vf crop=iw/2:ih:0:0 "
      "LENS.mp4`",
      video_path.string());
}

// Decodes the video and records its frames. Also stages the keyframes that `KeyframeSelector`
// selects, if `should_select`.
void TrackVideo(VideoSelection& selection, bool should_select, KeyframeList& list) {
  StagedVideo& video = selection.video;
  KeyframeSelector selector(
      [&](int frame_index, const ColorImage& frame) {
        RejectDualFisheye(video.path(), frame);
        if (!should_select) return;
        video.StageFrame(frame_index, frame);
        selection.keyframe_indices.insert(frame_index);
      },
      video.header().is_equirectangular);
  const VideoDecodingSummary summary = ReadVideoFrames(
      video.path(), video.header(), [&](ColorImage frame) { selector.AddFrame(std::move(frame)); });
  selector.FlushKeyframe();
  selection.frames = selector.GetFrameRecords();
  selection.frame_times_s = ReadFrameTimes(video.path(), summary.frame_count);
  if (summary.is_truncated) {
    list.warnings.push_back(std::format("{} is truncated after {} frames",
                                        video.path().filename().string(), summary.frame_count));
  }
}

// Adds keyframes if there are fewer than `min_count`, and where the model would split.
void DensifyKeyframes(VideoSelection& selection, int min_count) {
  constexpr int kMaxVerificationLongSidePx = 1024;
  StagedVideo& video = selection.video;
  const std::vector<int> spaced_indices = SelectEvenlySpacedFrames(
      selection.frames, std::min(min_count, CountDistinctViews(selection.frames)));
  if (spaced_indices.size() > selection.keyframe_indices.size()) {
    selection.keyframe_indices = {std::from_range, spaced_indices};
    video.StageFrames(selection.keyframe_indices);
  }
  const int long_side_px = (video.header().is_equirectangular ? 2 : 1) * kMaxVerificationLongSidePx;
  selection.keyframe_indices = BridgeWeakLinks(
      selection.frames, selection.keyframe_indices,
      {.prepare_frames = [&](const std::set<int>& indices) { video.StageFrames(indices); },
       .read_frame = [&](int index) { return video.ReadStagedFrame(index, long_side_px); }});
}

// Spaces `count` keyframes evenly along the concatenated camera paths of `selections`.
void DistributeKeyframes(std::span<VideoSelection> selections, int count, KeyframeList& list) {
  std::vector<FrameRecord> frames;
  for (const VideoSelection& selection : selections) {
    const double path_offset = frames.empty() ? 0 : frames.back().path_length;
    for (const FrameRecord& frame : selection.frames)
      frames.push_back({frame.sharpness, path_offset + frame.path_length});
  }
  if (CountDistinctViews(frames) < 2) return;
  if (std::ssize(frames) < count) {
    list.notes.push_back(std::format("--keyframes {} exceeds the frame count; using all {} frames",
                                     count, frames.size()));
  }
  const std::vector<int> indices = SelectEvenlySpacedFrames(frames, count);
  int begin_index = 0;
  for (VideoSelection& selection : selections) {
    const int end_index = begin_index + static_cast<int>(selection.frames.size());
    for (const int index : indices) {
      if (index >= begin_index && index < end_index)
        selection.keyframe_indices.insert(index - begin_index);
    }
    selection.video.StageFrames(selection.keyframe_indices);
    begin_index = end_index;
  }
}

// Returns the positions in the video's SRT file, or else those in its GPMF stream.
GnssTrack ReadVideoGnssTrack(const Path& video_path, KeyframeList& list) {
  if (const Path srt_path = FindSrtFile(video_path); !srt_path.empty()) {
    if (GnssTrack track = ReadDjiSrt(srt_path); !track.empty()) return track;
    list.notes.push_back(
        std::format("ignoring {}: no subtitle has valid latitude and longitude fields in UTF-8",
                    srt_path.filename().string()));
  }
  const std::optional<GnssTrack> track = ReadGpmfTrack(video_path);
  if (track && track->empty()) {
    list.notes.push_back(
        std::format("ignoring the GPS track of {}: the receiver had no fix, or an imprecise one",
                    video_path.filename().string()));
  }
  return track.value_or({});
}

// Returns the timestamp of each video's first frame: its creation time, unless that is missing or
// would interleave its frames with those of an earlier video, as for the chapters of a recording.
std::vector<double> AssignStartTimes(std::span<const VideoSelection> selections) {
  constexpr double kDefaultStartS = 946'684'800;  // 2000-01-01.
  // Long enough that no velocity is inferred between the frames of two videos.
  constexpr double kGapS = 60;
  std::vector<double> starts_s, ends_s;
  for (const VideoSelection& selection : selections) {
    const double duration_s = selection.frame_times_s.back();
    const double next_free_s = ends_s.empty() ? kDefaultStartS : std::ranges::max(ends_s) + kGapS;
    double start_s = selection.video.header().creation_time_s.value_or(next_free_s);
    for (const auto [other_start_s, other_end_s] : std::views::zip(starts_s, ends_s)) {
      if (start_s <= other_end_s && start_s + duration_s >= other_start_s) start_s = next_free_s;
    }
    starts_s.push_back(start_s);
    ends_s.push_back(start_s + duration_s);
  }
  return starts_s;
}

void TagKeyframes(VideoSelection& selection, double start_s, KeyframeList& list) {
  // A subtitle starts with its frame, but the start time is rounded to this.
  constexpr double kSubtitleResolutionS = 1e-3;
  for (const int frame_index : selection.keyframe_indices) {
    const double time_s = selection.frame_times_s[frame_index];
    list.names.push_back(selection.video.TagStagedFrame(
        frame_index,
        {.timestamp_s = start_s + time_s,
         .gnss_sample = FindSampleAt(selection.gnss_track, time_s + kSubtitleResolutionS),
         .is_equirectangular = selection.video.header().is_equirectangular}));
  }
}

}  // namespace

KeyframeList WriteKeyframes(std::span<const Path> video_paths, const VideoOptions& options,
                            OutputDirectory& directory, Progress& progress) {
  // Enough for a view to have all its source views.
  constexpr int kMinKeyframeCount = kSelectedSourceCount + 1;
  const auto video_count = static_cast<int>(video_paths.size());
  KeyframeList list;
  std::vector<VideoSelection> selections;
  progress.BeginStage("frames", video_count);
  for (int i = 0; i < video_count; ++i) {
    const Path& path = video_paths[i];
    std::optional<VideoSelection> selection;
    try {
      selection.emplace(StagedVideo(path, i + 1, directory));
      selection->gnss_track = ReadVideoGnssTrack(path, list);
      TrackVideo(*selection, /*should_select=*/!options.keyframe_count, list);
      if (!options.keyframe_count)
        DensifyKeyframes(*selection, (kMinKeyframeCount + video_count - 1) / video_count);
      selections.push_back(std::move(*selection));
    } catch (const Error& error) {
      if (video_count == 1 || (selection && selection->video.has_write_failed())) throw;
      list.warnings.push_back(ReplaceFirst(error.what(), path.string(), path.filename().string()) +
                              "; skipping it");
    }
    progress.Advance(false);
  }
  if (options.keyframe_count) DistributeKeyframes(selections, *options.keyframe_count, list);
  const std::vector<double> starts_s = AssignStartTimes(selections);
  for (size_t i = 0; i < selections.size(); ++i) TagKeyframes(selections[i], starts_s[i], list);
  progress.EndStage();
  return list;
}

}  // namespace relievo

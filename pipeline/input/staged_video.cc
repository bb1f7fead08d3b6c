#include "pipeline/input/staged_video.h"

#include <algorithm>
#include <format>
#include <utility>

namespace relievo {

StagedVideo::StagedVideo(Path path, int video_number, OutputDirectory& directory)
    : path_(std::move(path)),
      video_number_(video_number),
      directory_(&directory),
      header_(ReadVideoHeader(path_)) {}

void StagedVideo::StageFrame(int frame_index, const ColorImage& frame) {
  constexpr int kJpegQuality = 97;
  if (!staged_indices_.insert(frame_index).second) return;
  frame_size_ = {frame.width(), frame.height()};
  has_write_failed_ = true;
  directory_->WriteArtifact(GetFrameName(frame_index),
                            [&](const Path& path) { WriteJpeg(path, frame, kJpegQuality); });
  has_write_failed_ = false;
}

void StagedVideo::StageFrames(const std::set<int>& frame_indices) {
  if (std::ranges::includes(staged_indices_, frame_indices)) return;
  int frame_index = 0;
  ReadVideoFrames(path_, header_, [&](const ColorImage& frame) {
    if (frame_indices.contains(frame_index)) StageFrame(frame_index, frame);
    ++frame_index;
  });
}

ColorImage StagedVideo::ReadStagedFrame(int frame_index, int max_long_side_px) const {
  return ReadColorImage(directory_->path() / GetFrameName(frame_index),
                        LimitLongSide(frame_size_, max_long_side_px));
}

std::string StagedVideo::TagStagedFrame(int frame_index, const KeyframeTags& tags) {
  std::string name = GetFrameName(frame_index);
  directory_->WriteArtifact(name,
                            [&](const Path& path) { WriteKeyframeTags(path, frame_size_, tags); });
  return name;
}

std::string StagedVideo::GetFrameName(int frame_index) const {
  return std::format("{:02}_{:06}.jpg", video_number_, frame_index);
}

}  // namespace relievo

#pragma once

#include <set>
#include <string>
#include <vector>

#include "pipeline/runtime/output_directory.h"
#include "relievo/io/keyframe_tags.h"
#include "relievo/io/video.h"

namespace relievo {

// A video, and those of its frames that have been written to a staging directory.
class StagedVideo {
 public:
  // `video_number` prefixes the file names. Throws if the header is unreadable.
  StagedVideo(Path path, int video_number, OutputDirectory& directory);

  const Path& path() const { return path_; }
  const VideoHeader& header() const { return header_; }
  // Distinguishes a failure of the staging directory from one of the video.
  bool has_write_failed() const { return has_write_failed_; }

  void StageFrame(int frame_index, const ColorImage& frame);
  // Decodes the video again, unless all `frame_indices` are staged already.
  void StageFrames(const std::set<int>& frame_indices);
  ColorImage ReadStagedFrame(int frame_index, int max_long_side_px) const;
  // Adds `tags` to a staged frame, and returns its file name.
  std::string TagStagedFrame(int frame_index, const KeyframeTags& tags);

 private:
  std::string GetFrameName(int frame_index) const;

  Path path_;
  int video_number_;
  OutputDirectory* directory_;
  VideoHeader header_;
  ImageSize frame_size_;  // After rotation and resampling.
  std::set<int> staged_indices_;
  bool has_write_failed_ = false;
};

}  // namespace relievo

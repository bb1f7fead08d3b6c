#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "relievo/core/band.h"
#include "relievo/core/image_size.h"
#include "relievo/pipeline/reconstruct.h"

namespace relievo {

// The expected cost of a run on the CPU, with an empty cache.
struct ResourceEstimate {
  double duration_s = 0;
  double memory_bytes = 0;
  double disk_bytes = 0;
};

// Returns e.g. "about 35.0 s, 1.2 GB of memory and 2.0 GB of disk".
std::string FormatResourceEstimate(const ResourceEstimate& estimate);
std::string FormatDuration(double duration_s);

// The images with the same camera metadata and size, in either orientation.
struct PreflightCamera {
  std::string make_and_model;  // Empty if it is not tagged.
  std::optional<double> focal_length_px;
  int long_side_px = 0;
  int short_side_px = 0;
  int image_count = 0;
};

struct PreflightVideo {
  std::string name;
  ImageSize size;
  double duration_s = 0;
};

struct PreflightProblem {
  std::string code;  // One of those in docs/report-schema.md.
  std::string message;
  bool is_fatal = false;  // Whether `Reconstruct` would throw.
};

struct PreflightReport {
  // The images that a run would use: one per multispectral capture, and an estimate for videos.
  size_t image_count = 0;
  size_t gnss_image_count = 0;
  std::vector<PreflightCamera> cameras;
  std::vector<PreflightVideo> videos;
  std::vector<BandLabel> bands;
  std::vector<std::string> notes;
  std::vector<PreflightProblem> problems;  // Sorted by message.
  ResourceEstimate estimate;
};

// Reads only the image or video headers at `input_path` and the files that `options` names. Throws
// if they are invalid or leave nothing to reconstruct.
PreflightReport RunPreflightCheck(const std::filesystem::path& input_path,
                                  const ReconstructOptions& options);

// Returns the document in docs/report-schema.md, without a trailing newline.
std::string FormatPreflightJson(const PreflightReport& report);

// Returns a two-column table. Control characters in file names and metadata are not escaped.
std::vector<std::string> FormatPreflightLines(const PreflightReport& report);

}  // namespace relievo

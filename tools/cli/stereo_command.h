#pragma once

#include <cstddef>
#include <optional>

#include "relievo/core/progress.h"
#include "relievo/device/device_type.h"
#include "relievo/io/file.h"
#include "relievo/pipeline/pair_matching.h"

namespace relievo {

// The arguments of `relievo stereo`. An optional file that was not specified has an empty path.
struct StereoCommand {
  // Inputs.
  Path left_path;
  Path right_path;
  Path calibration_path;
  Path prior_surface_path;
  Path prior_normals_path;

  // Outputs.
  Path disparity_path;
  Path confidence_path;
  Path png_path;
  Path ply_path;

  StereoOptions options;
  int repeat_count = 1;
  bool should_print_json = false;
};

// Matches the pair and writes the outputs. If `memory_limit_bytes` is unset, the system's limit
// applies.
void RunStereoCommand(const StereoCommand& command, DeviceType device_type,
                      std::optional<size_t> memory_limit_bytes, Progress& progress);

}  // namespace relievo

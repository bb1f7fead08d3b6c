#pragma once

#include <filesystem>
#include <optional>

#include "relievo/pipeline/recorded_command.h"

namespace relievo {

// The memory that the server is designed to stay within, excluding a rerun.
inline constexpr size_t kViewerMemoryBytes = 500'000'000;

struct ViewOptions {
  int port = 0;                                          // 0 selects a free one.
  std::optional<std::filesystem::path> image_directory;  // Replaces the recorded one.
};

// Prints the page's URL to stdout, and serves it until SIGINT or SIGTERM.
// `resource_options` apply to reruns.
void RunViewer(const std::filesystem::path& output_directory, const ViewOptions& options,
               const OptionValues& resource_options, Progress& progress);

}  // namespace relievo

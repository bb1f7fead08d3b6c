#pragma once

#include <filesystem>

namespace relievo {

struct CleanOptions {
  bool should_remove_all = false;  // Also remove the entries that the last completed run used.
};

struct CleanSummary {
  size_t removed_bytes = 0;
  size_t remaining_bytes = 0;
};

// Removes the cache entries in `output_directory` that no completed run refers to. Results are not
// touched. Throws if it is not an output directory, or if a run is using it.
CleanSummary CleanCache(const std::filesystem::path& output_directory, const CleanOptions& options);

}  // namespace relievo

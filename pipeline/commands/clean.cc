#include "relievo/pipeline/clean.h"

#include "pipeline/runtime/cache_index.h"
#include "pipeline/runtime/output_directory.h"
#include "relievo/core/error.h"

namespace relievo {
namespace {

size_t ComputeDirectoryBytes(const Path& directory) {
  size_t byte_count = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(directory)) {
    if (entry.is_regular_file()) byte_count += entry.file_size();
  }
  return byte_count;
}

}  // namespace

CleanSummary CleanCache(const Path& output_directory, const CleanOptions& options) {
  if (!exists(output_directory / kManifestName)) {
    throw Error("{} is not an output directory of Relievo: it has no {} file",
                output_directory.string(), kManifestName);
  }
  const OutputDirectory lock(output_directory);
  const Path cache_directory = output_directory / kCacheName;
  if (!exists(cache_directory)) return {};
  const size_t initial_bytes = ComputeDirectoryBytes(cache_directory);
  remove_all(cache_directory / kScratchName);
  for (const auto& stage_directory : std::filesystem::directory_iterator(cache_directory)) {
    const std::set<std::string> live_digests =
        options.should_remove_all ? std::set<std::string>() : ReadCacheIndex(stage_directory);
    RemoveCacheEntries(stage_directory,
                       [&](const std::string& digest) { return !live_digests.contains(digest); });
  }
  const size_t remaining_bytes = ComputeDirectoryBytes(cache_directory);
  return {initial_bytes - remaining_bytes, remaining_bytes};
}

}  // namespace relievo

#include "pipeline/runtime/cache.h"

#include "pipeline/runtime/cache_index.h"

namespace relievo {

bool IsNonEmptyFile(const Path& path) {
  std::error_code error;
  return file_size(path, error) > 0 && !error;
}

Cache::Cache(const Path& directory, bool is_shared)
    : directory_(absolute(directory)), is_shared_(is_shared) {
  std::error_code ignored;  // A child process of a killed run may still be writing there.
  if (!is_shared) remove_all(GetScratchDirectory(), ignored);
  create_directories(GetScratchDirectory());
}

Path Cache::GetPath(const CacheKey& key) const {
  const std::scoped_lock lock(mutex_);
  used_digests_[key.stage()].insert(key.digest());
  return directory_ / GetStageName(key.stage()) / key.digest();
}

bool Cache::Contains(const CacheKey& key) const { return IsNonEmptyFile(GetPath(key)); }

void Cache::WriteIfAbsent(const CacheKey& key,
                          const std::function<void(const Path&)>& write) const {
  if (Contains(key)) return;
  if (on_first_miss_) std::call_once(first_miss_flag_, on_first_miss_, key.stage());
  const Path path = GetPath(key);
  create_directories(path.parent_path());
  write(path);
}

void Cache::SetFirstMissCallback(std::function<void(StageId)> callback) {
  on_first_miss_ = std::move(callback);
}

std::vector<Path> Cache::ListIndexedEntries(StageId stage) const {
  const Path stage_directory = directory_ / GetStageName(stage);
  std::vector<Path> paths;
  for (const std::string& digest : ReadCacheIndex(stage_directory)) {
    if (IsNonEmptyFile(stage_directory / digest)) paths.push_back(stage_directory / digest);
  }
  return paths;
}

Path Cache::GetScratchDirectory() const { return directory_ / kScratchName; }

void Cache::PruneSupersededEntries() const {
  const std::scoped_lock lock(mutex_);
  for (const auto& [stage, digests] : used_digests_) {
    const Path stage_directory = directory_ / GetStageName(stage);
    if (!exists(stage_directory)) continue;
    WriteCacheIndex(stage_directory, digests);
    RemoveCacheEntries(stage_directory,
                       [&](const std::string& digest) { return !digests.contains(digest); });
  }
}

}  // namespace relievo

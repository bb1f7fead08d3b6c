#pragma once

#include <functional>
#include <map>
#include <mutex>

#include "pipeline/runtime/cache_key.h"
#include "relievo/io/file.h"

namespace relievo {

// Hashes the name, size, inode and timestamps of the file, which change whenever it is written.
CacheKey HashFileStatus(const Path& path);
CacheKey HashFileContent(const Path& path);

// Memoizes the content digests and other properties of files by their status, so that resuming does
// not read every image again.
class FileDigestCache {
 public:
  FileDigestCache() = default;  // Cannot be saved.
  explicit FileDigestCache(const Path& cache_directory);

  // Thread-safe.
  std::string GetDigest(const Path& path);
  // Returns the memoized result of `compute`, which must be non-empty and have no whitespace. `key`
  // must include the `HashFileStatus` of each file that `compute` reads. Thread-safe.
  std::string GetOrCompute(const CacheKey& key, const std::function<std::string()>& compute);
  // Stores the digests that were requested. Call it only while the output directory is locked.
  void Save() const;

 private:
  Path path_;
  std::mutex mutex_;
  std::map<std::string, std::string> saved_digests_;
  std::map<std::string, std::string> used_digests_;
};

}  // namespace relievo

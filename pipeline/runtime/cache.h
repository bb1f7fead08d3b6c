#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <vector>

#include "pipeline/runtime/cache_key.h"
#include "relievo/io/file.h"

namespace relievo {

// After a power failure, a renamed file can exist without its content.
bool IsNonEmptyFile(const Path& path);

// A content-addressed store of intermediate results, with one subdirectory per stage. An entry is
// the file `GetPath(key)`, and any siblings whose names add a suffix ".X". Thread-safe.
class Cache {
 public:
  // `is_shared` means that other processes may be using `directory`.
  explicit Cache(const Path& directory, bool is_shared = false);

  // Also marks the entry as used by this run.
  Path GetPath(const CacheKey& key) const;
  bool Contains(const CacheKey& key) const;
  // Calls `write` unless the entry exists. `write` must create `path` atomically, as the writers
  // in `io` do.
  void WriteIfAbsent(const CacheKey& key, const std::function<void(const Path& path)>& write) const;

  // `callback` receives the stage of the first entry to be written, before any is written.
  void SetFirstMissCallback(std::function<void(StageId)> callback);

  // Returns the existing entries that the last completed run of `stage` used, without marking them.
  std::vector<Path> ListIndexedEntries(StageId stage) const;

  // For temporary files; it is emptied at the start of each run.
  Path GetScratchDirectory() const;
  bool is_shared() const { return is_shared_; }

  // Call it at the end of a successful run. For each stage that the run used, records the used
  // entries in the index and removes the others.
  void PruneSupersededEntries() const;

 private:
  Path directory_;
  bool is_shared_;
  std::function<void(StageId)> on_first_miss_;
  mutable std::once_flag first_miss_flag_;
  mutable std::mutex mutex_;
  mutable std::map<StageId, std::set<std::string>> used_digests_;
};

}  // namespace relievo

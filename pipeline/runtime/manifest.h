#pragma once

#include <cstdio>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "relievo/io/file.h"

namespace relievo {

enum class LockMode {
  kExclusive,          // Throws if another process holds the lock.
  kExclusiveBlocking,  // Waits for that process.
  kShared,             // For shards, which write no artifacts.
};

// The append-only key-value log of an output directory. The file is also the directory's lock,
// which is held for the lifetime of this object. Thread-safe.
class Manifest {
 public:
  Manifest(const Path& directory, LockMode lock_mode);

  // Returns an empty string if `name` has no record.
  std::string GetValue(const std::string& name) const;
  // `name` has no line break, and `value` no whitespace.
  void SetValue(const std::string& name, const std::string& value);
  std::map<std::string, std::string> GetRecords() const;

 private:
  Path directory_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
  mutable std::mutex mutex_;
  std::map<std::string, std::string> records_;
};

}  // namespace relievo

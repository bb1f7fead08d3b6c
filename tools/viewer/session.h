#pragma once

#include <mutex>
#include <optional>
#include <string>

#include "relievo/io/file.h"

namespace relievo {

// Throws an `HttpError` if `name`, which is relative to `directory`, resolves to outside it.
void CheckPathWithin(const Path& directory, const std::string& name);

// The directories that the viewer may serve. Thread-safe.
class ViewerSession {
 public:
  // `image_directory` replaces the one that the run recorded.
  ViewerSession(const Path& output_directory, std::optional<Path> image_directory);

  const Path& output_directory() const { return output_directory_; }  // Canonical.
  const std::optional<Path>& image_directory_override() const { return image_directory_override_; }

  // Returns nullopt if the directory is unknown or does not exist.
  std::optional<Path> FindImageDirectory() const;

  // Each returns the canonical path of the regular file `name`, which is relative to its directory.
  // Throws an `HttpError` if the file does not exist, or if it resolves to outside that directory.
  Path ResolveOutputPath(const std::string& name) const;
  Path ResolveImagePath(const std::string& name) const;
  // Returns whether `ResolveOutputPath` succeeds.
  bool ContainsOutput(const std::string& name) const;

  // Held while a route decodes a whole image or reads a whole model, which bounds the peak memory.
  [[nodiscard]] std::unique_lock<std::mutex> LockLargeAllocation() const {
    return std::unique_lock(large_allocation_mutex_);
  }

 private:
  Path output_directory_;
  std::optional<Path> image_directory_override_;
  mutable std::mutex large_allocation_mutex_;
};

// Like `ViewerSession::ResolveOutputPath`, for any directory.
Path ResolveFileWithin(const Path& directory, const std::string& name);

}  // namespace relievo

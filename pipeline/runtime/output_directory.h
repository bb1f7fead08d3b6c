#pragma once

#include <functional>
#include <string>
#include <vector>

#include "pipeline/runtime/manifest.h"
#include "pipeline/runtime/output_names.h"
#include "pipeline/runtime/task_runner.h"

namespace relievo {

// A result in an output directory: a file, or a directory with a binary COLMAP model.
struct Artifact {
  std::string name;  // A relative path without line breaks.
  // A hash of the inputs. The artifact is rewritten if this changes, or always if it is empty.
  CacheKey key;
  std::function<void(const Path& path)> write;
};

// Artifacts that are written concurrently.
struct ArtifactBatch {
  std::vector<Artifact> artifacts;
  std::string_view label;         // Shown as progress; none is shown if it is empty.
  size_t bytes_per_artifact = 0;  // An estimate of the peak memory of one `write`.
};

// A locked directory, with a manifest of the artifacts that Relievo wrote and so may replace.
// Thread-safe.
class OutputDirectory {
 public:
  // Creates `path` if it does not exist.
  explicit OutputDirectory(Path path, LockMode lock_mode = LockMode::kExclusive);

  const Path& path() const { return path_; }

  bool Contains(const std::string& name) const;
  // Throws if a file named `name` exists that Relievo did not write, or that was modified since.
  void CheckReplaceable(const std::string& name) const;
  // Returns whether the artifact exists unmodified and was written with `key`.
  bool IsUpToDate(const std::string& name, const CacheKey& key) const;

  void WriteArtifact(const std::string& name, const std::function<void(const Path&)>& write);
  void WriteArtifact(const Artifact& artifact);
  // Writes those that are not up to date, within the memory budget of `runner`.
  void WriteArtifacts(const ArtifactBatch& batch, const TaskRunner& runner);

  // Returns the existing, unmodified artifacts whose names start with `prefix`.
  std::vector<std::string> ListArtifacts(std::string_view prefix) const;
  // Returns the hash of the content of `name`, or an empty string if it does not exist.
  std::string GetContentDigest(const std::string& name) const;
  // Moves the artifact to the same relative path in `destination_directory`.
  void MoveArtifact(const std::string& name, const Path& destination_directory) const;

  // The key of the stage's result that the artifacts derive from; empty if none is recorded.
  std::string GetStageKey(StageId stage) const;
  void SetStageKey(StageId stage, const std::string& digest);

  // Removes all artifacts, so that an export can replace an earlier one. Throws, before removing
  // any, if one was modified or if the directory is protected.
  void RemoveAllArtifacts() const;
  // Marks the artifacts as the results of a command, which an export must not replace.
  void Protect();

 private:
  bool IsOwned(const std::string& name) const;

  Path path_;
  mutable Manifest manifest_;  // Queries memoize content digests in it.
};

// Returns whether `inner` is `outer` or lies below it, after resolving symbolic links.
bool IsWithin(const Path& inner, const Path& outer);

// Throws if a run on `output_directory` would write into `image_directory`.
void CheckDirectoriesDisjoint(const Path& image_directory, const Path& output_directory);

}  // namespace relievo

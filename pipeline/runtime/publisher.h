#pragma once

#include <set>

#include "pipeline/runtime/stage.h"

namespace relievo {

// Writes the stages' artifacts such that the results in the output directory are always consistent
// with each other, and none is deleted without being replaced.
class Publisher {
 public:
  // An artifact that contains one of the run's `input_paths` is never moved.
  Publisher(std::span<const StageDefinition> graph, OutputDirectory& output_directory,
            const TaskRunner& runner, std::vector<Path> input_paths);

  // Publishes `result` at once if that makes no existing artifact stale. Otherwise it and all later
  // results are deferred until `Flush`, so that a run that fails leaves the old results intact.
  void Submit(StageId stage, StageResult result);
  // Moves the stale artifacts to previous/, and publishes the deferred results.
  void Flush();

  // Returns the existing artifacts that the deferred results make stale, with their stages.
  std::map<std::string, StageId> FindStaleArtifacts() const;

 private:
  bool HasChangedKey(StageId stage, const StageResult& result) const;
  // Returns `stage` and the stages that depend on it, directly or indirectly.
  std::set<StageId> FindDependents(StageId stage) const;

  std::span<const StageDefinition> graph_;
  OutputDirectory& output_directory_;
  const TaskRunner& runner_;
  std::vector<Path> input_paths_;
  std::map<StageId, StageResult> deferred_results_;
};

}  // namespace relievo

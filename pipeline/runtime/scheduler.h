#pragma once

#include <set>

#include "pipeline/runtime/stage.h"
#include "relievo/pipeline/check.h"

namespace relievo {

// Which results a run publishes, i.e. writes to the output directory outside the cache.
enum class PublishMode {
  kNone,
  kAll,
  // Like kAll, unless that would invalidate an artifact that the run does not rebuild.
  kUnlessInvalidating,
};

// Plans and runs the part of a stage graph that a target needs.
class Scheduler {
 public:
  // Plans the enabled stages that `target` depends on, and `target` itself. The results of the
  // `provided_stages` and their dependencies must already be in the context that `Run` is given.
  // `graph` is indexed by `StageId`.
  Scheduler(std::span<const StageDefinition> graph, const Workload& workload, StageId target,
            const std::set<StageId>& provided_stages = {});

  // For the stages from `first_stage` on, on this machine's CPU, with none of them in the cache.
  ResourceEstimate EstimateResources(StageId first_stage = {}) const;
  // Throws if the largest indivisible task exceeds the memory limit.
  void CheckMemory() const;
  size_t task_budget_bytes() const { return task_budget_bytes_; }

  // Runs the planned stages. If it publishes their results, it also prunes the cache and returns
  // true.
  bool Run(RunContext& context, PublishMode publish_mode) const;

 private:
  struct PlannedStage {
    const StageDefinition* definition;
    StageEstimate estimate;
  };

  bool IsPlanned(StageId stage) const;
  void CheckOutputsReplaceable(const RunContext& context,
                               std::set<std::string>& checked_names) const;

  std::span<const StageDefinition> graph_;
  const ReconstructOptions& options_;
  size_t resident_bytes_;
  size_t task_budget_bytes_;
  std::vector<PlannedStage> plan_;
};

bool IsSkipped(Phase phase, const ReconstructOptions& options);

// Returns the stage that the shards of `step` divide, which is the last stage of that step.
StageId FindShardedStage(std::span<const StageDefinition> graph, Shard::Step step);

}  // namespace relievo

#pragma once

#include <optional>
#include <span>
#include <vector>

#include "pipeline/runtime/cpu_rates.h"
#include "pipeline/runtime/output_directory.h"
#include "relievo/pipeline/reconstruct.h"

namespace relievo {

struct RunContext;
struct Workload;

// The resources that a stage needs with an empty cache.
struct StageEstimate {
  double duration_s = 0;  // On the reference machine of `MeasureRelativeCpuTime`.
  WorkKind work_kind = WorkKind::kVector;
  double disk_bytes = 0;
  size_t min_task_bytes = 0;  // The peak memory of its largest indivisible task.
  size_t task_count = 1;      // The number of tasks that could run concurrently.
  // For a stage that adapts to the budget: the memory that it uses if the budget allows.
  size_t preferred_bytes = 0;
  std::string_view task_name;    // For the error if `min_task_bytes` exceeds the limit.
  std::string_view memory_hint;  // How to reduce `min_task_bytes`.
};

struct StageResult {
  // Identifies the result. If it differs from the recorded key, the existing artifacts of this
  // stage and of all its dependents are stale. Empty if the stage invalidates nothing by itself.
  std::string key;
  // May be written after later stages have run, so its functions must not refer to local state.
  ArtifactBatch outputs;
  // If false, existing artifacts of the stage that are not among `outputs` are stale.
  bool should_keep_unlisted_outputs = false;
  // Called after the stale artifacts are moved, before `outputs` are written.
  std::function<void()> on_publish;
};

// A node of the stage graph. A null function means always enabled, zero cost or no outputs.
struct StageDefinition {
  StageId id;
  Phase phase;  // The stage is skipped if `--until` is earlier.
  std::vector<StageId> dependencies;
  // The `--shard` step that includes the stage. The step's last stage is the one that is divided.
  std::optional<Shard::Step> shard_step;
  // Every artifact of the stage has a name that starts with one of these.
  std::vector<std::string_view> output_prefixes;
  // If true, the artifacts of the earlier stages are written before it runs.
  bool reads_artifacts = false;

  bool (*is_enabled)(const Workload&) = nullptr;
  StageEstimate (*estimate)(const Workload&) = nullptr;
  // Lists the artifacts that it will write, as far as the completed stages determine them. They are
  // checked for conflicts with user files as early as possible.
  std::vector<std::string> (*list_outputs)(const RunContext&) = nullptr;
  // Runs the tasks, and stores the in-memory results in the context.
  StageResult (*run)(RunContext&) = nullptr;
};

}  // namespace relievo

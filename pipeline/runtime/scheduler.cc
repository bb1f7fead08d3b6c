#include "pipeline/runtime/scheduler.h"

#include <tbb/task_arena.h>

#include <algorithm>
#include <ranges>

#include "pipeline/runtime/previous_results.h"
#include "pipeline/runtime/publisher.h"
#include "pipeline/stages/run_context.h"
#include "relievo/io/colmap.h"
#include "relievo/pipeline/memory.h"

namespace relievo {

Scheduler::Scheduler(std::span<const StageDefinition> graph, const Workload& workload,
                     StageId target, const std::set<StageId>& provided_stages)
    : graph_(graph),
      options_(workload.options),
      resident_bytes_(workload.GetResidentBytes()),
      task_budget_bytes_(GetTaskMemoryBudget(options_.memory_bytes, resident_bytes_)) {
  std::set<StageId> required_stages = {target};
  for (const StageDefinition& stage : graph | std::views::reverse) {
    if (!required_stages.contains(stage.id) || provided_stages.contains(stage.id)) continue;
    required_stages.insert_range(stage.dependencies);
    if (stage.phase <= options_.until && !IsSkipped(stage.phase, options_) &&
        (stage.is_enabled == nullptr || stage.is_enabled(workload)))
      plan_.push_back(
          {&stage, stage.estimate != nullptr ? stage.estimate(workload) : StageEstimate()});
  }
  std::ranges::reverse(plan_);
}

ResourceEstimate Scheduler::EstimateResources(StageId first_stage) const {
  constexpr double kStartupDurationS = 0.1;
  const size_t thread_count = tbb::this_task_arena::max_concurrency();
  ResourceEstimate total{.duration_s = kStartupDurationS};
  std::map<WorkKind, double> duration_s_by_kind;
  size_t peak_task_bytes = 0;
  for (const auto& [definition, estimate] : plan_) {
    if (definition->id < first_stage) continue;
    if (estimate.duration_s > 0) duration_s_by_kind[estimate.work_kind] += estimate.duration_s;
    total.disk_bytes += estimate.disk_bytes;
    peak_task_bytes =
        std::max({peak_task_bytes, estimate.preferred_bytes,
                  std::min(thread_count, estimate.task_count) * estimate.min_task_bytes});
  }
  for (const auto& [kind, duration_s] : duration_s_by_kind)
    total.duration_s += duration_s * MeasureRelativeCpuTime(kind);
  total.memory_bytes =
      static_cast<double>(std::min(kBaseProcessBytes + resident_bytes_ + peak_task_bytes,
                                   GetMemoryBudget(options_.memory_bytes)));
  return total;
}

void Scheduler::CheckMemory() const {
  StageEstimate largest{.task_name = "the job"};
  for (const auto& [definition, estimate] : plan_) {
    // A shard finds the results of the earlier steps in the cache.
    if (options_.shard && definition->shard_step != options_.shard->step) continue;
    if (estimate.min_task_bytes > largest.min_task_bytes) largest = estimate;
  }
  CheckMemoryLimit(options_.memory_bytes, resident_bytes_ + largest.min_task_bytes,
                   largest.task_name, largest.memory_hint);
}

bool Scheduler::IsPlanned(StageId stage) const {
  return std::ranges::contains(plan_, stage,
                               [](const PlannedStage& planned) { return planned.definition->id; });
}

void Scheduler::CheckOutputsReplaceable(const RunContext& context,
                                        std::set<std::string>& checked_names) const {
  for (const auto& [definition, estimate] : plan_) {
    if (definition->list_outputs == nullptr) continue;
    for (const std::string& name : definition->list_outputs(context)) {
      if (checked_names.insert(name).second) context.output_directory.CheckReplaceable(name);
    }
  }
}

bool Scheduler::Run(RunContext& context, PublishMode publish_mode) const {
  if (publish_mode == PublishMode::kNone) {
    for (const auto& [definition, estimate] : plan_) definition->run(context);
    return false;
  }
  std::vector<Path> input_paths;
  if (options_.cameras) input_paths.push_back(FindColmapModel(*options_.cameras));
  if (const auto& mesh_path = options_.mesh.edited_mesh_path) {
    input_paths.push_back(*mesh_path);
    RetainPreviousResults(context.output_directory, *mesh_path);
  }
  Publisher publisher(graph_, context.output_directory, context.runner, std::move(input_paths));
  std::set<std::string> checked_names;
  for (const auto& [definition, estimate] : plan_) {
    CheckOutputsReplaceable(context, checked_names);
    if (definition->reads_artifacts) publisher.Flush();
    publisher.Submit(definition->id, definition->run(context));
    if (publish_mode == PublishMode::kUnlessInvalidating &&
        !std::ranges::all_of(publisher.FindStaleArtifacts() | std::views::values,
                             [&](StageId stage) { return IsPlanned(stage); }))
      return false;
  }
  publisher.Flush();
  ResolvePreviousResults(context.output_directory, context.log);
  context.runner.cache().PruneSupersededEntries();
  return true;
}

bool IsSkipped(Phase phase, const ReconstructOptions& options) {
  return (phase == Phase::kTexture && options.skip >= SkippedSurface::kTexture) ||
         (phase == Phase::kMesh && options.skip >= SkippedSurface::kMesh);
}

StageId FindShardedStage(std::span<const StageDefinition> graph, Shard::Step step) {
  return std::ranges::find_last(graph, std::optional(step), &StageDefinition::shard_step)
      .front()
      .id;
}

}  // namespace relievo

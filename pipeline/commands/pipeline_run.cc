#include "pipeline/commands/pipeline_run.h"

#include "pipeline/stages/stages.h"
#include "relievo/device/stereo_backend.h"

namespace relievo {
namespace {

Scheduler PlanRun(const InputSet& inputs, const ReconstructOptions& options, StageId target,
                  const std::set<StageId>& provided_stages) {
  const Workload workload(inputs.images, inputs.multispectral ? &*inputs.multispectral : nullptr,
                          options);
  Scheduler scheduler(GetStageGraph(), workload, target, provided_stages);
  scheduler.CheckMemory();
  return scheduler;
}

// GPU initialization is slow, so it runs concurrently with the sparse stages.
std::shared_future<std::unique_ptr<StereoBackend>> StartStereoBackend(
    const ReconstructOptions& options, Progress& progress) {
  const bool may_be_unused = options.until == Phase::kSparse || options.shard;
  const std::shared_future<std::unique_ptr<StereoBackend>> backend =
      std::async(may_be_unused ? std::launch::deferred : std::launch::async,
                 [&] { return CreateStereoBackend(options.device, progress); });
  if (options.device == DeviceType::kCuda) backend.get();
  return backend;
}

std::optional<ShardSpec> GetShardSpec(const std::optional<Shard>& shard) {
  if (!shard) return std::nullopt;
  return ShardSpec{FindShardedStage(GetStageGraph(), shard->step), shard->index, shard->count};
}

}  // namespace

PipelineRun::PipelineRun(InputSet inputs, const Path& output_directory,
                         const ReconstructOptions& options, RunLog& log, StageId target,
                         const std::set<StageId>& provided_stages)
    : inputs_(std::move(inputs)),
      scheduler_(PlanRun(inputs_, options, target, provided_stages)),
      stereo_backend_(StartStereoBackend(options, log)),
      output_directory_(output_directory, options.shard ? LockMode::kShared : LockMode::kExclusive),
      cache_(output_directory / kCacheName, options.shard.has_value()),
      runner_(cache_, scheduler_.task_budget_bytes(), log, GetShardSpec(options.shard)),
      context_{options, inputs_, log, runner_, output_directory_, stereo_backend_} {
  inputs_.digests->Save();
  if (inputs_.known_model) context_.model = *std::exchange(inputs_.known_model, std::nullopt);
}

}  // namespace relievo

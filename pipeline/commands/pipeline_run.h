#pragma once

#include "pipeline/runtime/scheduler.h"
#include "pipeline/stages/run_context.h"

namespace relievo {

// A scheduler for the reconstruction graph, with the lock, the cache and the context that it runs
// on.
class PipelineRun {
 public:
  // See `Scheduler` for `target` and `provided_stages`. Throws, before it creates
  // `output_directory`, if the memory limit is too low or the requested device is unavailable.
  // `options` and `log` must outlive the run.
  PipelineRun(InputSet inputs, const Path& output_directory, const ReconstructOptions& options,
              RunLog& log, StageId target, const std::set<StageId>& provided_stages = {});

  const Scheduler& scheduler() const { return scheduler_; }
  Cache& cache() { return cache_; }
  RunContext& context() { return context_; }
  // See `Scheduler::Run`.
  bool Run(PublishMode publish_mode) { return scheduler_.Run(context_, publish_mode); }

 private:
  InputSet inputs_;
  Scheduler scheduler_;
  std::shared_future<std::unique_ptr<StereoBackend>> stereo_backend_;
  OutputDirectory output_directory_;
  Cache cache_;
  TaskRunner runner_;
  RunContext context_;
};

}  // namespace relievo

#pragma once

#include "relievo/core/parallel.h"
#include "relievo/pipeline/memory.h"
#include "relievo/pipeline/reconstruct.h"

// The stages of a reconstruction on data in memory. They call the same functions as those in
// pipeline/stages, without a cache or an output directory. Callers validate sizes and indices.
namespace relievo {

struct StageCall {
  size_t GetTaskBudget() const { return GetTaskMemoryBudget(options.memory_bytes); }

  // Returns `run_task(i)` for each i below `count`, and reports the tasks as the stage `label`.
  template <typename RunTask>
  auto RunTasks(std::string_view label, size_t count, size_t bytes_per_task,
                const RunTask& run_task) const {
    std::vector<std::invoke_result_t<RunTask, int>> results(count);
    if (count == 0) return results;
    progress.BeginStage(label, static_cast<int>(count));
    ParallelForWithMemoryLimit(GetTaskBudget(), bytes_per_task, static_cast<int>(count),
                               [&](int index) {
                                 results[index] = run_task(index);
                                 progress.Advance(/*is_cached=*/false);
                               });
    progress.EndStage();
    return results;
  }

  const ReconstructOptions& options;
  Progress& progress;
};

}  // namespace relievo

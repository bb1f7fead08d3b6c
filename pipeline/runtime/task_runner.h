#pragma once

#include <optional>

#include "pipeline/runtime/cache.h"
#include "relievo/core/progress.h"

namespace relievo {

// Independent tasks, each of which writes one cache entry.
struct TaskBatch {
  std::string_view label;  // Shown as progress, and in the report.
  std::span<const CacheKey> keys;
  size_t bytes_per_task = 0;  // An estimate of the peak memory.
  // Must create `path` atomically, as the writers in `io` do.
  std::function<void(int index, const Path& path)> run;
};

// The part of a stage's tasks that one of `count` processes runs.
struct ShardSpec {
  StageId stage;
  int index = 0;
  int count = 1;
};

enum class BatchStatus {
  kComplete,
  kPartial,  // The remaining tasks belong to other shards; the stage must return without a result.
};

// Runs the tasks whose cache entries are missing, as many at a time as the threads and
// `memory_budget_bytes` allow.
class TaskRunner {
 public:
  TaskRunner(const Cache& cache, size_t memory_budget_bytes, Progress& progress,
             std::optional<ShardSpec> shard = {})
      : cache_(cache),
        memory_budget_bytes_(memory_budget_bytes),
        progress_(progress),
        shard_(shard) {}

  void Run(const TaskBatch& batch) const;
  void RunSingle(std::string_view label, const CacheKey& key,
                 const std::function<void(const Path& path)>& run) const;
  // Like `Run`, but a shard of the batch's stage runs only its own tasks, unless the batch is
  // already complete.
  [[nodiscard]] BatchStatus RunShardable(const TaskBatch& batch) const;

  const Cache& cache() const { return cache_; }
  size_t memory_budget_bytes() const { return memory_budget_bytes_; }
  Progress& progress() const { return progress_; }

 private:
  void RunIndices(const TaskBatch& batch, std::span<const int> indices) const;

  const Cache& cache_;
  size_t memory_budget_bytes_;
  Progress& progress_;
  std::optional<ShardSpec> shard_;
};

}  // namespace relievo

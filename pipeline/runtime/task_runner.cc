#include "pipeline/runtime/task_runner.h"

#include <algorithm>
#include <numeric>

#include "relievo/core/parallel.h"

namespace relievo {

void TaskRunner::Run(const TaskBatch& batch) const {
  std::vector<int> indices(batch.keys.size());
  std::ranges::iota(indices, 0);
  // Shards that all need the whole batch start at different offsets, and reuse each other's
  // entries.
  if (shard_)
    std::ranges::rotate(indices,
                        indices.begin() + std::ssize(indices) * shard_->index / shard_->count);
  RunIndices(batch, indices);
}

void TaskRunner::RunSingle(std::string_view label, const CacheKey& key,
                           const std::function<void(const Path&)>& run) const {
  Run({label, {&key, 1}, 0, [&](int /*index*/, const Path& path) { run(path); }});
}

BatchStatus TaskRunner::RunShardable(const TaskBatch& batch) const {
  const auto is_missing_from_sharded_stage = [&](const CacheKey& key) {
    return key.stage() == shard_->stage && !cache_.Contains(key);
  };
  if (!shard_ || std::ranges::none_of(batch.keys, is_missing_from_sharded_stage)) {
    Run(batch);
    return BatchStatus::kComplete;
  }
  std::vector<int> indices;
  for (int index = shard_->index; index < std::ssize(batch.keys); index += shard_->count)
    indices.push_back(index);
  RunIndices(batch, indices);
  return BatchStatus::kPartial;
}

void TaskRunner::RunIndices(const TaskBatch& batch, std::span<const int> indices) const {
  const auto task_count = static_cast<int>(indices.size());
  progress_.BeginStage(batch.label, task_count);
  ParallelForWithMemoryLimit(memory_budget_bytes_, batch.bytes_per_task, task_count, [&](int i) {
    const int index = indices[i];
    bool is_cached = true;
    cache_.WriteIfAbsent(batch.keys[index], [&](const Path& path) {
      is_cached = false;
      batch.run(index, path);
    });
    progress_.Advance(is_cached);
  });
  progress_.EndStage();
}

}  // namespace relievo

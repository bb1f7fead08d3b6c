#include "relievo/core/parallel.h"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <atomic>

#include "relievo/core/cancellation.h"

namespace relievo {

void ParallelFor(int count, const std::function<void(int)>& body) {
  const std::stop_token stop_token = GetCurrentStopToken();
  const auto run_range = [&](const tbb::blocked_range<int>& range) {
    const CancellationScope scope(stop_token);
    for (int index = range.begin(); index < range.end(); ++index) {
      if (stop_token.stop_requested()) throw Cancelled();
      body(index);
    }
  };
  // Without an isolated context, an exception in an enclosing loop would cancel this loop, which
  // would return normally with incomplete results that the caller could then cache.
  tbb::task_group_context context(tbb::task_group_context::isolated);
  tbb::this_task_arena::isolate(
      [&] { tbb::parallel_for(tbb::blocked_range(0, std::max(count, 0)), run_range, context); });
}

void ParallelForWithMemoryLimit(size_t memory_limit_bytes, size_t bytes_per_task, int count,
                                const std::function<void(int)>& body) {
  const size_t worker_count =
      std::clamp<size_t>(memory_limit_bytes / std::max<size_t>(bytes_per_task, 1), 1,
                         tbb::this_task_arena::max_concurrency());
  std::atomic<int> next_index = 0;
  const std::stop_token stop_token = GetCurrentStopToken();
  // The isolation of `ParallelFor` would keep idle threads from executing nested loops.
  tbb::parallel_for(size_t{0}, worker_count, [&](size_t /*worker_index*/) {
    const CancellationScope scope(stop_token);
    for (int index = 0; (index = next_index++) < count;) {
      try {
        ThrowIfCancelled();
        body(index);
      } catch (...) {
        next_index = count;
        throw;
      }
    }
  });
}

}  // namespace relievo

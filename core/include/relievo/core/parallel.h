#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>

namespace relievo {

// Calls `body(i)` for each i in [0, `count`) on oneTBB's threads. The loop is isolated: a waiting
// caller steals no unrelated task, so one thread never holds the memory of two outer tasks.
void ParallelFor(int count, const std::function<void(int)>& body);

// Like `ParallelFor`, with at most `memory_limit_bytes` / `bytes_per_task` concurrent calls, and at
// least one. The remaining threads execute parallel loops nested in `body`.
void ParallelForWithMemoryLimit(size_t memory_limit_bytes, size_t bytes_per_task, int count,
                                const std::function<void(int)>& body);

// Like `ParallelFor`, but batches the indices to amortize the scheduling cost of a cheap `body`.
template <typename Body>
void ParallelForBatched(size_t count, Body body) {
  constexpr size_t kBatchSize = 2048;
  ParallelFor(static_cast<int>((count + kBatchSize - 1) / kBatchSize), [&](int batch_index) {
    for (size_t i = batch_index * kBatchSize; i < std::min(count, (batch_index + 1) * kBatchSize);
         ++i) {
      body(i);
    }
  });
}

}  // namespace relievo

#pragma once

#include <array>
#include <cstddef>
#include <deque>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "device/cuda/memory_pool.h"

struct CUstream_st;

namespace relievo {

// A pending kernel launch, with type-erased arguments.
struct KernelLaunch {
  // Launches of the same kernel are merged into one grid, with one z index each.
  static constexpr int kMaxBatchSize = 4;

  void (*launch_batch)(std::span<const KernelLaunch* const> launches, CUstream_st* stream);
  int grid_width;  // In blocks.
  int grid_height;
  bool is_ordered_after_previous_tasks = false;
  alignas(16) std::array<std::byte, 1000> arguments;
};

// A CUDA stream and its memory pool. Only one thread may use it at a time.
class Stream {
 public:
  // Makes `stream` the calling thread's current stream, which allocates images and runs kernels.
  class ScopedBinding {
   public:
    explicit ScopedBinding(Stream& stream);
    ScopedBinding(const ScopedBinding&) = delete;
    ~ScopedBinding();
  };

  Stream(int device_index, size_t memory_budget_bytes);
  Stream(const Stream&) = delete;
  ~Stream();

  static Stream& GetCurrent();

  MemoryPool::Block Allocate(size_t size_bytes) { return pool_.Allocate(size_bytes); }
  void Free(MemoryPool::Block block);
  size_t memory_budget_bytes() const { return pool_.budget_bytes(); }

  void Upload(void* destination, const void* source, size_t size_bytes);
  // Blocks until the copy is complete.
  void Download(void* destination, const void* source, size_t size_bytes);
  // Returns a device copy of the small `table`, cached by content for the lifetime of the stream.
  const void* GetOrUploadConstant(const void* table, size_t size_bytes);
  void Synchronize();

  void Enqueue(const KernelLaunch& launch);
  // Calls `task(i)` for i in [0, `task_count`) and merges their launches of the same kernel, since
  // one small image underutilizes a GPU. A task may read the results of previous tasks only after
  // `OrderNextLaunchAfterPreviousTasks`.
  void RunBatched(int task_count, const std::function<void(int)>& task);
  // Makes the next launch of the current task run after all launches of the previous tasks.
  void OrderNextLaunchAfterPreviousTasks() { is_next_launch_ordered_ = true; }

 private:
  void FlushPendingLaunches();

  int device_index_;
  CUstream_st* cuda_stream_ = nullptr;
  MemoryPool pool_;
  std::map<std::string, MemoryPool::Block, std::less<>> constants_;
  std::vector<std::deque<KernelLaunch>> task_queues_;  // One per started task of `RunBatched`.
  std::vector<MemoryPool::Block> deferred_frees_;      // Pending launches may still use them.
  bool is_next_launch_ordered_ = false;
};

}  // namespace relievo

#include "device/cuda/stream.h"

#include <exception>
#include <string_view>
#include <utility>

#include "device/cuda/cuda_check.h"

namespace relievo {
namespace {

thread_local Stream* current_stream = nullptr;

}  // namespace

Stream::ScopedBinding::ScopedBinding(Stream& stream) {
  CheckCuda(cudaSetDevice(stream.device_index_));
  current_stream = &stream;
}

Stream::ScopedBinding::~ScopedBinding() {
  // After a failure, the memory of this stream is released for use by the other streams.
  if (std::uncaught_exceptions() > 0) current_stream->pool_.ReleaseFreeBlocks();
  current_stream = nullptr;
}

Stream::Stream(int device_index, size_t memory_budget_bytes)
    : device_index_(device_index), pool_(memory_budget_bytes) {
  CheckCuda(cudaSetDevice(device_index));
  CheckCuda(cudaStreamCreateWithFlags(&cuda_stream_, cudaStreamNonBlocking));
}

Stream::~Stream() {
  for (const auto& [content, block] : constants_) pool_.Free(block);
  static_cast<void>(cudaStreamDestroy(cuda_stream_));  // A destructor cannot report an error.
}

Stream& Stream::GetCurrent() { return *current_stream; }

void Stream::Free(MemoryPool::Block block) {
  if (task_queues_.empty()) {
    pool_.Free(block);
  } else {
    deferred_frees_.push_back(block);
  }
}

void Stream::Upload(void* destination, const void* source, size_t size_bytes) {
  FlushPendingLaunches();
  CheckCuda(cudaMemcpyAsync(destination, source, size_bytes, cudaMemcpyHostToDevice, cuda_stream_));
}

void Stream::Download(void* destination, const void* source, size_t size_bytes) {
  FlushPendingLaunches();
  CheckCuda(cudaMemcpyAsync(destination, source, size_bytes, cudaMemcpyDeviceToHost, cuda_stream_));
  Synchronize();
}

const void* Stream::GetOrUploadConstant(const void* table, size_t size_bytes) {
  const std::string_view content(static_cast<const char*>(table), size_bytes);
  auto entry = constants_.find(content);
  if (entry == constants_.end()) {
    const MemoryPool::Block block = Allocate(size_bytes);
    Upload(block.address, table, size_bytes);
    entry = constants_.emplace(content, block).first;
  }
  return entry->second.address;
}

void Stream::Synchronize() {
  FlushPendingLaunches();
  CheckCuda(cudaStreamSynchronize(cuda_stream_));
}

void Stream::Enqueue(const KernelLaunch& launch) {
  const bool is_ordered = std::exchange(is_next_launch_ordered_, false);
  if (launch.grid_width == 0 || launch.grid_height == 0) return;
  if (task_queues_.empty()) {
    launch.launch_batch(std::array{&launch}, cuda_stream_);
  } else {
    task_queues_.back().emplace_back(launch).is_ordered_after_previous_tasks = is_ordered;
  }
}

void Stream::RunBatched(int task_count, const std::function<void(int)>& task) {
  try {
    for (int i = 0; i < task_count; ++i) {
      task_queues_.emplace_back();
      task(i);
    }
    FlushPendingLaunches();
    task_queues_.clear();
  } catch (...) {
    task_queues_.clear();
    FlushPendingLaunches();
    throw;
  }
}

void Stream::FlushPendingLaunches() {
  for (auto first_queue = task_queues_.begin(); first_queue != task_queues_.end(); ++first_queue) {
    while (!first_queue->empty()) {
      std::array<const KernelLaunch*, KernelLaunch::kMaxBatchSize> batch{};
      std::array<std::deque<KernelLaunch>*, KernelLaunch::kMaxBatchSize> batch_queues{};
      size_t batch_size = 0;
      for (auto queue = first_queue; queue != task_queues_.end() && batch_size < batch.size();
           ++queue) {
        if (queue->empty() || queue->front().launch_batch != first_queue->front().launch_batch)
          continue;
        if (queue != first_queue && queue->front().is_ordered_after_previous_tasks) continue;
        batch[batch_size] = &queue->front();
        batch_queues[batch_size++] = &*queue;
      }
      batch[0]->launch_batch(std::span(batch).first(batch_size), cuda_stream_);
      for (size_t i = 0; i < batch_size; ++i) batch_queues[i]->pop_front();
    }
  }
  for (const MemoryPool::Block block : std::exchange(deferred_frees_, {})) pool_.Free(block);
}

}  // namespace relievo

#include "device/cuda/memory_pool.h"

#include <bit>

#include "device/cuda/cuda_check.h"

namespace relievo {

MemoryPool::Block MemoryPool::Allocate(size_t size_bytes) {
  // Smaller blocks have the exact size, so that a memory checker detects any overrun.
  constexpr size_t kMinRoundedBytes = size_t{1} << 20;
  const auto best_fit = free_blocks_.lower_bound(size_bytes);
  if (best_fit != free_blocks_.end() &&
      best_fit->first <= (size_bytes < kMinRoundedBytes ? size_bytes : 2 * size_bytes)) {
    const Block block{best_fit->second, best_fit->first};
    free_blocks_.erase(best_fit);
    return block;
  }
  const size_t granularity_bytes =
      size_bytes < kMinRoundedBytes ? 1 : std::bit_floor(size_bytes) / 4;
  Block block{nullptr,
              (size_bytes + granularity_bytes - 1) / granularity_bytes * granularity_bytes};
  if (reserved_bytes_ + block.size_bytes > budget_bytes_) ReleaseFreeBlocks();
  CheckCuda(cudaMalloc(&block.address, block.size_bytes));
  reserved_bytes_ += block.size_bytes;
  return block;
}

void MemoryPool::ReleaseFreeBlocks() {
  for (const auto& [size_bytes, address] : free_blocks_) {
    // `cudaFree` fails only after a sticky device error, which the next CUDA call reports.
    if (cudaFree(address) == cudaSuccess) reserved_bytes_ -= size_bytes;
  }
  free_blocks_.clear();
}

}  // namespace relievo

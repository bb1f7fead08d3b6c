#pragma once

#include <cstddef>
#include <map>

namespace relievo {

// Caches freed device memory, because successive views allocate similar sizes and `cudaFree`
// synchronizes the whole device. Only one stream uses a pool, so reuse follows launch order.
class MemoryPool {
 public:
  struct Block {
    void* address = nullptr;
    size_t size_bytes = 0;
  };

  // The free blocks are released to the driver when an allocation would exceed `budget_bytes`.
  explicit MemoryPool(size_t budget_bytes) : budget_bytes_(budget_bytes) {}
  MemoryPool(const MemoryPool&) = delete;
  ~MemoryPool() { ReleaseFreeBlocks(); }

  Block Allocate(size_t size_bytes);
  void Free(Block block) { free_blocks_.emplace(block.size_bytes, block.address); }
  void ReleaseFreeBlocks();

  size_t budget_bytes() const { return budget_bytes_; }

 private:
  size_t budget_bytes_;
  size_t reserved_bytes_ = 0;                 // Includes the free blocks.
  std::multimap<size_t, void*> free_blocks_;  // Addresses by size in bytes.
};

}  // namespace relievo

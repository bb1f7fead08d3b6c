#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <span>

#include "device/cuda/cuda_check.h"
#include "device/cuda/gpu.h"

// A kernel is a struct that holds its arguments and defines a block size `kThreadCount` and a call
// operator.

namespace relievo {

inline constexpr unsigned kFullWarpMask = 0xffffffff;
inline constexpr int kWarpSize = 32;

// The arguments and grid sizes of a batch of launches, indexed by `blockIdx.z`.
template <typename Kernel>
struct KernelBatch {
  alignas(Kernel) std::byte kernels[KernelLaunch::kMaxBatchSize][sizeof(Kernel)];
  unsigned grid_widths[KernelLaunch::kMaxBatchSize];
  unsigned grid_heights[KernelLaunch::kMaxBatchSize];
};

template <typename Kernel>
__global__ void __launch_bounds__(Kernel::kThreadCount)
    RunKernelBatch(const __grid_constant__ KernelBatch<Kernel> batch) {
  if (blockIdx.x >= batch.grid_widths[blockIdx.z] || blockIdx.y >= batch.grid_heights[blockIdx.z])
    return;
  reinterpret_cast<const Kernel&>(batch.kernels[blockIdx.z])();
}

template <typename Kernel>
void LaunchKernelBatch(std::span<const KernelLaunch* const> launches, cudaStream_t stream) {
  KernelBatch<Kernel> batch{};
  dim3 grid(0, 0, launches.size());
  for (size_t i = 0; i < launches.size(); ++i) {
    std::memcpy(batch.kernels[i], launches[i]->arguments.data(), sizeof(Kernel));
    grid.x = std::max(grid.x, batch.grid_widths[i] = launches[i]->grid_width);
    grid.y = std::max(grid.y, batch.grid_heights[i] = launches[i]->grid_height);
  }
  void* arguments[] = {&batch};
  CheckCuda(cudaLaunchKernel(RunKernelBatch<Kernel>, grid, dim3(Kernel::kThreadCount), arguments, 0,
                             stream));
}

// Enqueues `kernel` on the current stream, with a grid of `grid_width` x `grid_height` blocks.
template <typename Kernel>
void LaunchKernel(const Kernel& kernel, int grid_width, int grid_height = 1) {
  KernelLaunch launch;
  static_assert(sizeof(Kernel) <= sizeof(launch.arguments));
  launch.launch_batch = LaunchKernelBatch<Kernel>;
  launch.grid_width = grid_width;
  launch.grid_height = grid_height;
  std::memcpy(launch.arguments.data(), static_cast<const void*>(&kernel), sizeof(Kernel));
  Stream::GetCurrent().Enqueue(launch);
}

__device__ inline int GetThreadIndex() { return static_cast<int>(threadIdx.x); }
__device__ inline int GetLaneIndex() { return static_cast<int>(threadIdx.x % kWarpSize); }
__device__ inline int GetWarpIndex() { return static_cast<int>(threadIdx.x / kWarpSize); }
__device__ inline int GetBlockColumn() { return static_cast<int>(blockIdx.x); }
__device__ inline int GetBlockRow() { return static_cast<int>(blockIdx.y); }

// Returns how many of the `count` ascending `values` are less than `key`. The iteration count does
// not depend on `key`, so the lanes of a warp do not diverge.
__device__ inline int FindLowerBound(const int* values, int count, int key) {
  int index = 0;
  for (int step = 1 << (31 - __clz(count | 1)); step > 0; step /= 2) {
    if (index + step <= count && values[index + step - 1] < key) index += step;
  }
  return index;
}

template <typename Body>
struct PixelKernel {
  static constexpr int kRowCount = 8;
  static constexpr int kThreadCount = kRowCount * kWarpSize;

  Body body;
  int width;
  int height;

  __device__ void operator()() const {
    const int x = GetBlockColumn() * kWarpSize + GetLaneIndex();
    const int y = GetBlockRow() * kRowCount + GetWarpIndex();
    if (x < width && y < height) body(x, y);
  }
};

template <typename Body>
void Gpu::ForEachPixel(int width, int height, const Body& body) {
  constexpr int kRowCount = PixelKernel<Body>::kRowCount;
  LaunchKernel(PixelKernel<Body>{body, width, height}, (width + kWarpSize - 1) / kWarpSize,
               (height + kRowCount - 1) / kRowCount);
}

// The CUDA implementation of the interface of `SerialThreadBlock`.
struct CudaThreadBlock {
  static constexpr int kThreadCount = 1024;

  template <typename Body>
  __device__ void ForEach(int width, int height, Body body) const {
    for (int i = GetThreadIndex(); i < width * height; i += kThreadCount) {
      const int y = height == 1 ? 0 : i / width;
      body(i - y * width, y);
    }
    __syncthreads();
  }

  template <typename TermFunction>
  __device__ void ComputeSums(int sum_count, int term_count, float* sums,
                              TermFunction compute_term) const {
    for (int k = GetWarpIndex(); k < sum_count; k += kThreadCount / kWarpSize) {
      float sum = 0;
#pragma unroll 4
      for (int i = GetLaneIndex(); i < term_count; i += kWarpSize) sum += compute_term(k, i);
      for (int lane_mask = kWarpSize / 2; lane_mask > 0; lane_mask /= 2) {
        sum += __shfl_xor_sync(kFullWarpMask, sum, lane_mask);
      }
      if (GetLaneIndex() == 0) sums[k] = sum;
    }
    __syncthreads();
  }
};

template <typename SharedMemory, typename Body>
struct SingleBlockKernel {
  static constexpr int kThreadCount = CudaThreadBlock::kThreadCount;

  Body body;

  __device__ void operator()() const {
    __shared__ SharedMemory shared_memory;
    body(CudaThreadBlock(), shared_memory);
  }
};

template <typename SharedMemory, typename Body>
void Gpu::RunInThreadBlock(const Body& body) {
  LaunchKernel(SingleBlockKernel<SharedMemory, Body>{body}, 1);
}

}  // namespace relievo

#pragma once

// Emulates the subset of the CUDA toolkit that device/cuda uses, so that its sources compile and
// run on the host. Global names are those of the CUDA API.
// NOLINTBEGIN(readability-identifier-naming)

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <utility>

#include "tests/emulator/emulator.h"

#define __global__
#define __device__
#define __forceinline__ inline
#define __grid_constant__
#define __launch_bounds__(...)
#define __shared__ static  // One block runs at a time.
#define CUDART_VERSION 13000

enum cudaError_t {
  cudaSuccess,
  cudaErrorMemoryAllocation,
  cudaErrorInsufficientDriver,
  cudaErrorNoDevice,
  cudaErrorInvalidConfiguration,
};
enum cudaMemcpyKind { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost };
using cudaStream_t = struct CUstream_st*;
inline constexpr unsigned cudaStreamNonBlocking = 1;

struct cudaDeviceProp {
  const char* name;
  int major, minor;
};

struct dim3 {
  explicit dim3(size_t size_x = 1, size_t size_y = 1, size_t size_z = 1)
      : x(size_x), y(size_y), z(size_z) {}
  unsigned x, y, z;
};
inline dim3 threadIdx, blockIdx;

cudaError_t cudaGetDeviceCount(int* count);
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device_index);
cudaError_t cudaSetDevice(int device_index);
cudaError_t cudaMemGetInfo(size_t* free_bytes, size_t* total_bytes);
cudaError_t cudaMalloc(void** address, size_t size_bytes);
cudaError_t cudaFree(void* address);
cudaError_t cudaMemcpyAsync(void* destination, const void* source, size_t size_bytes,
                            cudaMemcpyKind kind, cudaStream_t stream);
inline cudaError_t cudaStreamCreateWithFlags(cudaStream_t*, unsigned) { return cudaSuccess; }
inline cudaError_t cudaStreamDestroy(cudaStream_t) { return cudaSuccess; }
inline cudaError_t cudaStreamSynchronize(cudaStream_t) { return cudaSuccess; }
inline cudaError_t cudaGetLastError() { return cudaSuccess; }
inline const char* cudaGetErrorString(cudaError_t) { return "emulated error"; }

namespace relievo::emulator {

// Calls `thread_function` once for each thread of each block, and returns when all have finished.
cudaError_t RunGrid(dim3 grid, dim3 block, const std::function<void()>& thread_function);

// A warp-wide all-gather and barrier: returns the `lane_value` of each of the 32 lanes.
const uint32_t* GatherAcrossWarp(uint32_t lane_value);

template <typename T>
T ReadFromLane(T value, int lane) {
  return std::bit_cast<T>(GatherAcrossWarp(std::bit_cast<uint32_t>(value))[lane]);
}

inline int GetCurrentLane() { return static_cast<int>(threadIdx.x % 32); }

// Applies `combine` separately to the low and high 16 bits of `a` and `b`.
template <typename Combine>
uint32_t CombineU16x2(uint32_t a, uint32_t b, Combine combine) {
  return (combine(a & 0xffff, b & 0xffff) & 0xffff) | combine(a >> 16, b >> 16) << 16;
}

}  // namespace relievo::emulator

template <typename Argument>
cudaError_t cudaLaunchKernel(void (*kernel)(Argument), dim3 grid, dim3 block, void** arguments,
                             size_t /*shared_bytes*/, cudaStream_t /*stream*/) {
  return relievo::emulator::RunGrid(grid, block,
                                    [&] { kernel(*static_cast<Argument*>(arguments[0])); });
}

void __syncthreads();
inline void __syncwarp() { relievo::emulator::GatherAcrossWarp(0); }

template <typename T>
T __shfl_sync(unsigned /*mask*/, T value, int lane) {
  return relievo::emulator::ReadFromLane(value, lane & 31);
}
template <typename T>
T __shfl_xor_sync(unsigned mask, T value, int lane_mask) {
  return __shfl_sync(mask, value, relievo::emulator::GetCurrentLane() ^ lane_mask);
}
template <typename T>
T __shfl_up_sync(unsigned mask, T value, int delta) {
  const int lane = relievo::emulator::GetCurrentLane();
  return __shfl_sync(mask, value, lane >= delta ? lane - delta : lane);
}
template <typename T>
T __shfl_down_sync(unsigned mask, T value, int delta) {
  const int lane = relievo::emulator::GetCurrentLane();
  return __shfl_sync(mask, value, lane + delta < 32 ? lane + delta : lane);
}
inline uint32_t __ballot_sync(unsigned /*mask*/, bool predicate) {
  const uint32_t* predicates = relievo::emulator::GatherAcrossWarp(predicate ? 1 : 0);
  uint32_t bits = 0;
  for (int lane = 0; lane < 32; ++lane) bits |= predicates[lane] << lane;
  return bits;
}

// Context switches occur only at barriers, so plain updates are atomic.
inline uint32_t atomicOr(uint32_t* address, uint32_t bits) {
  return std::exchange(*address, *address | bits);
}
inline int atomicAdd(int* address, int value) { return std::exchange(*address, *address + value); }

template <typename T>
T min(T a, T b) {
  return b < a || a != a ? b : a;  // NOLINT(misc-redundant-expression): ignores a NaN operand.
}
template <typename T>
T max(T a, T b) {
  return b > a || a != a ? b : a;  // NOLINT(misc-redundant-expression)
}

inline int __popc(uint32_t bits) { return std::popcount(bits); }
inline int __clz(int bits) { return std::countl_zero(static_cast<uint32_t>(bits)); }
inline int __ffs(int bits) { return __builtin_ffs(bits); }
inline int __float2int_rn(float value) {
  return std::isnan(value)
             ? 0
             : static_cast<int>(std::rint(std::clamp<double>(value, INT32_MIN, INT32_MAX)));
}

inline uint32_t __byte_perm(uint32_t low, uint32_t high, uint32_t selector) {
  const uint64_t bytes = uint64_t{high} << 32 | low;
  uint32_t result = 0;
  for (int i = 0; i < 4; ++i) result |= (bytes >> 8 * (selector >> 4 * i & 7) & 255) << 8 * i;
  return result;
}
inline int __dp4a(int a, int b, int sum) {
  for (int i = 0; i < 32; i += 8) sum += static_cast<int8_t>(a >> i) * static_cast<int8_t>(b >> i);
  return sum;
}
inline uint32_t __vminu2(uint32_t a, uint32_t b) {
  return relievo::emulator::CombineU16x2(a, b, min<uint32_t>);
}
inline uint32_t __vmaxu2(uint32_t a, uint32_t b) {
  return relievo::emulator::CombineU16x2(a, b, max<uint32_t>);
}
inline uint32_t __vimin3_u16x2(uint32_t a, uint32_t b, uint32_t c) {
  return __vminu2(__vminu2(a, b), c);
}
inline uint32_t __viaddmin_u16x2(uint32_t a, uint32_t b, uint32_t c) {
  return __vminu2(relievo::emulator::CombineU16x2(a, b, std::plus()), c);
}

// NOLINTEND(readability-identifier-naming)

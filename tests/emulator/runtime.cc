#include <cstring>
#include <map>
#include <mutex>
#include <new>

#include "tests/emulator/cuda_runtime.h"

// NOLINTBEGIN(readability-identifier-naming)

using relievo::emulator::DeviceState;
using relievo::emulator::system_state;

namespace {

constexpr std::align_val_t kAlignment{256};

struct Allocation {
  int device_index;
  size_t size_bytes;
};

std::mutex mutex;
std::map<void*, Allocation> allocations;
thread_local int current_device_index = 0;

}  // namespace

cudaError_t cudaGetDeviceCount(int* count) {
  *count = static_cast<int>(system_state.devices.size());
  if (!system_state.has_driver) return cudaErrorInsufficientDriver;
  return *count == 0 ? cudaErrorNoDevice : cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device_index) {
  *properties = {"Emulator", system_state.devices.at(device_index).compute_capability_major, 0};
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device_index) {
  current_device_index = device_index;
  return cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t* free_bytes, size_t* total_bytes) {
  const std::scoped_lock lock(mutex);
  const DeviceState& device = system_state.devices.at(current_device_index);
  *total_bytes = device.memory_bytes;
  *free_bytes = device.memory_bytes - device.allocated_bytes;
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** address, size_t size_bytes) {
  const std::scoped_lock lock(mutex);
  DeviceState& device = system_state.devices.at(current_device_index);
  if (device.allocated_bytes + size_bytes > device.memory_bytes) return cudaErrorMemoryAllocation;
  device.allocated_bytes += size_bytes;
  // A nonzero fill pattern exposes reads of uninitialized memory.
  *address = std::memset(operator new(size_bytes, kAlignment), 0xa5, size_bytes);
  allocations[*address] = {current_device_index, size_bytes};
  return cudaSuccess;
}

cudaError_t cudaFree(void* address) {
  if (address == nullptr) return cudaSuccess;
  const std::scoped_lock lock(mutex);
  const auto [device_index, size_bytes] = allocations.extract(address).mapped();
  system_state.devices.at(device_index).allocated_bytes -= size_bytes;
  operator delete(address, kAlignment);
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* destination, const void* source, size_t size_bytes,
                            cudaMemcpyKind kind, cudaStream_t /*stream*/) {
  const std::scoped_lock lock(mutex);
  DeviceState& device = system_state.devices.at(current_device_index);
  if (size_bytes > 0) std::memcpy(destination, source, size_bytes);
  if (kind == cudaMemcpyHostToDevice) device.uploaded_bytes += size_bytes;
  if (kind == cudaMemcpyDeviceToHost && device.should_corrupt_downloads)
    std::memset(destination, 0, size_bytes / 2);
  return cudaSuccess;
}

// NOLINTEND(readability-identifier-naming)

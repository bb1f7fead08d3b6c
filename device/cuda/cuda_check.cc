#include "device/cuda/cuda_check.h"

#include "device/src/gpu_error.h"

namespace relievo {

void CheckCuda(cudaError_t status) {
  if (status == cudaSuccess) return;
  static_cast<void>(cudaGetLastError());  // Clears a non-sticky error, so later calls can succeed.
  switch (status) {
    case cudaErrorInsufficientDriver:
      throw GpuError("no NVIDIA driver for CUDA {} or later is installed", CUDART_VERSION / 1000);
    case cudaErrorNoDevice:
      throw GpuError("no NVIDIA GPU was found");
    case cudaErrorMemoryAllocation:
      throw GpuError("insufficient free GPU memory");
    default:
      throw GpuError("CUDA error: {}", cudaGetErrorString(status));
  }
}

}  // namespace relievo

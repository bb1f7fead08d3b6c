#pragma once

#include <cuda_runtime.h>

namespace relievo {

// Throws `GpuError` unless `status` is `cudaSuccess`. Defined out of line, because nvcc cannot
// compile the header of `GpuError`.
void CheckCuda(cudaError_t status);

}  // namespace relievo

#include "device/src/gpu_backend.h"
#include "device/src/gpu_error.h"

namespace relievo {

int CountGpus() { throw GpuError("this build has no CUDA support"); }

std::unique_ptr<StereoBackend> CreateGpuBackend(int device_index) {
  throw GpuError("cannot use GPU {}: this build has no CUDA support", device_index);
}

}  // namespace relievo

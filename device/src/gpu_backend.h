#pragma once

#include <memory>

#include "relievo/device/stereo_backend.h"

namespace relievo {

// Both functions throw `GpuError` on failure. They are defined in cuda/gpu_backend.cc or, without
// CUDA, in no_cuda.cc.
int CountGpus();
std::unique_ptr<StereoBackend> CreateGpuBackend(int device_index);

// Throws `GpuError` unless `gpu_backend` agrees with `cpu_backend` on a small synthetic scene.
void RunGpuSelfTest(StereoBackend& cpu_backend, StereoBackend& gpu_backend);

// Returns true if the CUDA backend implements the method and the cost in `options`.
inline bool IsSupportedOnGpu(const PairOptions& options) {
  const MatchingMethod method = options.engine.method;
  return options.cost != CostKind::kLearnedAccurate &&
         (method == MatchingMethod::kBlock || method == MatchingMethod::kSgm ||
          method == MatchingMethod::kForest);
}

}  // namespace relievo

#pragma once

#include <memory>

#include "relievo/device/stereo_backend.h"
#include "relievo/mvs/depth_estimator.h"
#include "relievo/pipeline/options.h"

namespace relievo {

constexpr bool UsesNetwork(DenseMethod method) {
  return method == DenseMethod::kMvsNet || method == DenseMethod::kDdl;
}

// Returns the estimator that `options` select. `get_backend` is called at most once, when it is
// first needed. Throws if the model of a network is invalid.
std::unique_ptr<DepthEstimator> CreateDepthEstimator(std::function<StereoBackend&()> get_backend,
                                                     const DepthStageOptions& options);

}  // namespace relievo

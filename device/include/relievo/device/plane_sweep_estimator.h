#pragma once

#include <functional>
#include <memory>

#include "relievo/device/stereo_backend.h"
#include "relievo/mvs/depth.h"
#include "relievo/mvs/depth_estimator.h"

namespace relievo {

// Returns a `DepthEstimator` that runs `StereoBackend::EstimateDepth` with `options`. Its identity
// includes `options` and is the same on CPU and GPU, so cached depth maps are valid for both.
//
// Only `EstimateDepth` calls `get_backend`, on first use and never concurrently. The call is
// retried only after `get_backend` threw. The backend must outlive the estimator.
std::unique_ptr<DepthEstimator> CreatePlaneSweepEstimator(
    std::function<StereoBackend&()> get_backend, DepthOptions options);

}  // namespace relievo

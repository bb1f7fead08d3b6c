#pragma once

#include <span>

#include "device/cuda/gpu.h"
#include "relievo/mvs/depth.h"

namespace relievo {

// Overload of `EstimateDepth` for images in device memory. `views[0]` is the reference view.
BasicDepthMap<Gpu> EstimateDepth(std::span<const BasicGrayView<Gpu>> views,
                                 InverseDepthRange inverse_depth_range,
                                 const DepthOptions& options);

}  // namespace relievo

#pragma once

#include <cstdint>

#include "relievo/core/depth_map.h"
#include "relievo/core/view.h"

namespace relievo {

// The `min_pixel_count` of a depth map at full resolution.
inline constexpr uint32_t kMinSurfacePixelCount = 40;

// Invalidates the connected components of `depth_map` that have fewer than `min_pixel_count`
// pixels.
void RemoveDepthSpeckles(const PinholeCamera& camera, uint32_t min_pixel_count,
                         DepthMap& depth_map);

}  // namespace relievo

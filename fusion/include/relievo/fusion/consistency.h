#pragma once

#include <span>

#include "relievo/core/view_source.h"

namespace relievo {

// Maximum distance between a surface and a point that is consistent with it, in pixel footprints
// (depth / focal length).
inline constexpr float kConsistencyThresholdFootprints = 1.2F;

// Filters the depth map of `view_index` by geometric consistency with `source_views`. A pixel is an
// inlier if at least one source view is consistent with it and the confidence of the consistent
// views outweighs that of the conflicting ones; its depth becomes their weighted mean. Each of
// `DepthMap::coarser_levels` is checked in the same way, and a pixel takes the finest level that
// passes. `matching_pixel_size_px` is the size of a pixel of the stereo matching resolution, in
// depth map pixels, and scales the consistency threshold.
DepthMap FilterDepthMap(const ViewSource& source, int view_index, std::span<const int> source_views,
                        double matching_pixel_size_px = 1);

}  // namespace relievo

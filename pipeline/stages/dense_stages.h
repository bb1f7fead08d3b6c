#pragma once

#include "pipeline/stages/run_context.h"
#include "pipeline/stages/view_depth.h"

// Shared by the stages from images to a point cloud.
namespace relievo {

// Hashes the poses of the source views relative to the reference view, and its depth range. The
// values are quantized, so that the rounding errors of a change of world frame do not alter the
// key.
CacheKey HashRelativeGeometry(const CachedViews& views, int reference_index,
                              std::span<const int> source_indices, InverseDepthRange range);

// Hashes the transform from the model frame to file coordinates.
CacheKey HashOutputFrame(const OutputFrame& frame);

}  // namespace relievo

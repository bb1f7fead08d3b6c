#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "relievo/core/surface.h"
#include "relievo/core/view_source.h"

namespace relievo {

// Computes the visibility lists of the `points` of `view_index`, which are relative to `origin`.
// The list of a point is its view count, then `view_index`, then each of `source_views` whose depth
// map is consistent with the point, as in COLMAP's fused.ply.vis. Returns batches of consecutive
// lists; their concatenation is in the order of `points`.
std::vector<std::vector<uint32_t>> ComputePointVisibility(const ViewSource& source, int view_index,
                                                          std::span<const int> source_views,
                                                          std::span<const CloudPoint> points,
                                                          const Eigen::Vector3d& origin);

}  // namespace relievo

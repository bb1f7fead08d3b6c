#pragma once

#include <span>

#include "relievo/core/depth_map.h"
#include "relievo/core/view.h"

namespace relievo {

// One pyramid level of a view, after the consistency check.
struct DepthLevel {
  PinholeCamera camera;
  DepthMap depth_map;
  // The fraction of each pixel that has contrast at full resolution. Empty for the first level.
  GrayImage textured_fraction;
};

// Invalidates the pixels of each level but the first that are consistent between views and yet
// unreliable, because their large matching window spans a silhouette or a depth discontinuity, or
// because they are too imprecise. `colors` has the size of the first level. Sets
// `textured_fraction`.
void RemoveUnreliableCoarsePixels(ColorImage colors, std::span<DepthLevel> levels);

// Returns the first of `levels`, with each hole filled from the finest level that has a depth.
DepthMap MergeDepthLevels(std::span<DepthLevel> levels);

}  // namespace relievo

#pragma once

#include <span>
#include <vector>

#include "relievo/core/view_source.h"

namespace relievo {

// Returns, for each view, the ascending indices of the views that overlap it. Two views overlap if
// either is a source view of the other. `source_views[i]` holds the source view indices of view i.
std::vector<std::vector<int>> FindOverlappingViews(std::span<const std::vector<int>> source_views);

// Corrects the depth map of `view_index` by those of `overlapping_views`. The maps of `filtered`
// are results of `FilterDepthMap`, so they have few outliers, and each pixel's standard deviation
// gives its weight: a precise view overrules a coarse one.
// - Each depth becomes the weighted mean of the consistent views.
// - A point is removed if the other views see through it.
// - A depth of `raw`, the unfiltered map, is restored if another view's filtered depth confirms it.
//   It is also restored if no other view has a depth there, provided that its confidence is high
//   and that most such depths of this view were confirmed.
// - Edge artifacts and speckles are removed, and `DepthMap::is_redundant` is set.
DepthMap ReconcileDepthMap(const ViewSource& filtered, int view_index,
                           std::span<const int> overlapping_views, const DepthMap& raw);

}  // namespace relievo

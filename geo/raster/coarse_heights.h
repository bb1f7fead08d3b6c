#pragma once

#include "relievo/core/image.h"
#include "relievo/core/progress.h"
#include "relievo/geo/map_plan.h"

namespace relievo {

// Sets `min_heights`, `max_heights`, `is_measured` and `surface_classes` of `plan`. Returns the
// minimum height in each coarse cell, or NaN where it has no points or only imprecise ones on a
// canopy. Advances `progress` once for each view. No cell is a canopy unless `has_vegetation`.
Image<float> ComputeCoarseHeights(const MapSource& source, bool has_vegetation, MapPlan& plan,
                                  Progress& progress);

}  // namespace relievo

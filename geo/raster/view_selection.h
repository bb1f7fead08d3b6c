#pragma once

#include "relievo/core/progress.h"
#include "relievo/geo/map_plan.h"

namespace relievo {

// Sets `plan.overlap_counts` from `plan.ground_heights`.
void CountOverlappingViews(const MapSource& source, MapPlan& plan);

// Sets `view_graph`, `selected_views`, `color_offsets`, `exposure_gains`, `coverage` and
// `has_height` of `plan`, whose other fields must be complete. Advances `progress` once for each
// view.
void SelectCoarseCellViews(const MapSource& source, MapPlan& plan, Progress& progress);

}  // namespace relievo

#pragma once

#include "relievo/sfm/view_graph.h"

namespace relievo {

// Greedily selects up to `max_image_count` densely connected images, and returns their subgraph.
// Calibration indices are preserved.
ViewGraph SelectCalibrationSubset(const ViewGraph& view_graph, int max_image_count);

}  // namespace relievo

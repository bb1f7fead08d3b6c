#pragma once

#include <span>
#include <vector>

#include "relievo/mvs/depth.h"
#include "relievo/mvs/view_selection.h"

// Models with known poses often have no tie points, which `SelectSourceViews` requires. A probe is
// a low-resolution depth map from which the missing tie points are sampled.

namespace relievo {

struct DepthProbe {
  int view_index;
  ViewSelection selection;  // From `SelectSourceViewsByPose`.
  int pyramid_level;        // The finest at which the long side is at most 400 px.
};

// Returns a probe for each of `views` that observes fewer than 8 of `tie_points`, in view order.
std::vector<DepthProbe> PlanDepthProbes(std::span<const View> views,
                                        std::span<const TiePoint> tie_points);

// Returns the options for the depth map of a probe: the defaults, without patch expansion.
DepthOptions MakeProbeDepthOptions();

// Samples the high-confidence pixels of `depth_map`, the result of `probe`, on a regular grid. Each
// point lists the nearby `views` whose frustum contains it.
std::vector<TiePoint> SampleTiePoints(std::span<const View> views, const DepthProbe& probe,
                                      const DepthMap& depth_map);

}  // namespace relievo

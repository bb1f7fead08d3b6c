#pragma once

#include <optional>

#include "relievo/mvs/view_selection.h"
#include "relievo/stereo/label_map.h"

namespace relievo {

// The inverse depths that one stereo pair can measure, at pyramid level 0.
struct SweepPlan {
  float inverse_depth_step;  // Per label.
  LabelRange label_range;
  double baseline;
};

// Returns nullopt if the frusta do not overlap within `inverse_depth_range`, or if the baseline is
// too short to resolve depth.
std::optional<SweepPlan> PlanSweep(const View& reference, const View& source,
                                   InverseDepthRange inverse_depth_range);

}  // namespace relievo

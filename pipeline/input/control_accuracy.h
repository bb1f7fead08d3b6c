#pragma once

#include <Eigen/Core>

#include "relievo/core/progress.h"
#include "relievo/io/control_list.h"

namespace relievo {

// Returns the horizontal and vertical standard deviations that the GCPs of `list` share: the median
// of those that it states in meters, but at least those of --gcp-accuracy, `min_stddev_m`. Removes
// the markers that are far less accurate, such as those without an RTK fix, with a warning.
Eigen::Vector2d ApplyStatedAccuracy(double min_stddev_m, ControlList& list, Progress& progress);

}  // namespace relievo

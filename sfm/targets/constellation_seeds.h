#pragma once

#include <vector>

#include "sfm/targets/constellation_model.h"

namespace relievo {

// Returns the most promising transforms from the targets to the points, among those that two
// correspondences determine, or with a prior, one.
std::vector<Sim3> ProposeConstellationTransforms(const ConstellationModel& model);

}  // namespace relievo

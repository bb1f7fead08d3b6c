#pragma once

#include <span>
#include <vector>

#include "relievo/sfm/sim3.h"

namespace relievo {

// The deformation that a model typically has before bundle adjustment, relative to the RMS radius
// of the GCPs.
inline constexpr double kRelativeDeformation = 0.01;

// Returns which of `gcps` agree with each other under a similarity, as `GeoreferenceModel` decides
// it. `gravity` is a tiebreak. With 3 or fewer `gcps`, all are inliers.
std::vector<bool> FindGcpInlierMask(std::span<const PointCorrespondence> gcps,
                                    const GravityPrior& gravity);

}  // namespace relievo

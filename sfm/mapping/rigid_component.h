#pragma once

#include "sfm/mapping/reconstruction.h"

namespace relievo {

// Deregisters the images outside the largest component with a common scale. Two-view tracks do not
// constrain the baseline, so a component attached only by them has an arbitrary scale.
void KeepLargestRigidComponent(Reconstruction& reconstruction);

}  // namespace relievo

#pragma once

#include "sfm/mapping/reconstruction.h"

namespace relievo {

// Sets the velocity of each registered image that may have a rolling shutter, from the positions
// and timestamps of its camera's neighboring images, and the readout times that the priors fix.
void InitializeRollingShutter(Reconstruction& reconstruction);

}  // namespace relievo

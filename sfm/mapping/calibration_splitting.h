#pragma once

#include "sfm/mapping/reconstruction.h"

namespace relievo {

// Splits each calibration whose images' zooms form a few distinct groups, and whose principal point
// does not vary. Returns whether it split one.
bool SplitCalibrationsByZoom(Reconstruction& reconstruction);

}  // namespace relievo

#pragma once

#include "relievo/core/stereo_calibration.h"
#include "relievo/io/file.h"

namespace relievo {

// Reads a Middlebury calib.txt, which must define `cam0=[f 0 cx; 0 f cy; 0 0 1]`, `baseline=`, and
// either `doffs=` or `cam1=`. `width=` and `height=` are optional; other lines are ignored.
StereoCalibration ReadStereoCalibration(const Path& path);

}  // namespace relievo

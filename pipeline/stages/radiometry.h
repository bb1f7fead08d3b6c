#pragma once

#include "pipeline/input/multispectral.h"
#include "pipeline/runtime/task_runner.h"
#include "relievo/align/radiometric_calibration.h"

namespace relievo {

// Detects the calibration panels, caching the result per capture, and sets `Capture::has_panel` and
// the reflectance scales of `input`. Throws if `options.panel_albedos` is given but unusable.
void RunRadiometricCalibration(const TaskRunner& runner,
                               const RadiometricCalibrationOptions& options,
                               MultispectralInput& input);

}  // namespace relievo

#pragma once

#include "relievo/geo/measurement.h"
#include "relievo/io/file.h"

namespace relievo {

struct RunAccuracy {
  bool has_scale = false;  // A georeference or scale bars put the model in meters.
  SurfaceErrorModel errors;
};

// Derives the errors of a run's heights and scale from its report.json. Without that, only
// `cell_size_m` contributes. `site_radius_m` is the distance over which residuals change the scale.
RunAccuracy ReadRunAccuracy(const Path& output_directory, double cell_size_m, double site_radius_m);

}  // namespace relievo

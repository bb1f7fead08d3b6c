#pragma once

#include <Eigen/Geometry>
#include <string>

#include "pipeline/measure/surface_source.h"
#include "relievo/geo/measurement.h"

namespace relievo {

// Returns the base that `text`, the value of --base, names for the surface `source` of
// `output_directory`. A raster is resampled to `grid`, which has the CRS of `source`, within
// `bounds`.
BaseSurface SelectBaseSurface(const std::string& text, const Path& output_directory,
                              const SurfaceSource& source, const MapGrid& grid,
                              const Eigen::AlignedBox2d& bounds);

}  // namespace relievo

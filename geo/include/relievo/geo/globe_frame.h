#pragma once

#include <Eigen/Geometry>

#include "relievo/core/progress.h"
#include "relievo/geo/crs.h"
#include "relievo/geo/map_frame.h"

namespace relievo {

// Relates map space to the Earth-centered, Earth-fixed (ECEF) frame of WGS 84, EPSG:4978, through a
// tangent plane with z up.
struct GlobeFrame {
  QuadraticTransform tangent_from_map;
  Eigen::Isometry3d ecef_from_tangent;
};

// Uses only the offset and the units of `map_frame`. `crs` must not be a site grid.
// `height_datum` applies if `crs` has none. Heights whose datum cannot be converted to the
// ellipsoid are taken to be above the EGM96 geoid, which is logged.
GlobeFrame FitGlobeFrame(const Crs& crs, HeightDatum height_datum, const MapFrame& map_frame,
                         Progress& progress);

}  // namespace relievo

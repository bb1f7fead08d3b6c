#pragma once

#include <Eigen/Core>
#include <cmath>

#include "relievo/geo/measurement.h"

namespace relievo {

// The base of one polygon, and its accuracy by the evidence along the outlines.
struct BaseFit {
  double GetPlaneHeightM(const Eigen::Vector2d& position) const {
    return center_height_m + gradient.dot(position - center);
  }

  Eigen::Vector2d center;
  double center_height_m = NAN;                        // NaN for a base that is a raster.
  Eigen::Vector2d gradient = Eigen::Vector2d::Zero();  // In meters per map unit.
  double stddev_m = 0;  // Of the base's mean height relative to the surface.
  double boundary_offset_m = NAN, boundary_rms_m = NAN;
};

// Throws if the base depends on the outlines, and over half of them lack heights.
BaseFit FitBase(const HeightField& surface, const MeasuredShape& polygon, const BaseSurface& base,
                const SurfaceErrorModel& errors);

}  // namespace relievo

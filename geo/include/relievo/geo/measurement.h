#pragma once

#include <Eigen/Core>
#include <cmath>
#include <functional>
#include <optional>
#include <vector>

#include "relievo/core/map_grid.h"
#include "relievo/geo/height_field.h"

// Volumes and profiles of a surface. Positions are in map units, and all else is in meters.

namespace relievo {

// A polygon or a line, and the local scale of the map.
struct MeasuredShape {
  std::vector<PolygonRing> outlines;  // Closed rings that do not intersect, or one line.
  std::vector<PolygonRing> holes;
  Eigen::Matrix2d meters_from_map = Eigen::Matrix2d::Identity();  // Its determinant is positive.
};

enum class BaseKind {
  kPlane,   // Fitted to the ground along the outlines. For a line, it joins the ends.
  kLowest,  // Level, through the lowest point of the outlines.
  kHeight,
  kTerrain,  // Derived from the surface itself, so that both share their errors.
  kSurvey,   // An independent survey.
};

struct BaseSurface {
  BaseKind kind = BaseKind::kPlane;
  double height_m = NAN;  // For `kHeight`.
  HeightField field;      // For `kTerrain` and `kSurvey`, on the grid of the surface.
};

// The errors of a surface that it does not reveal itself.
struct SurfaceErrorModel {
  double height_offset_stddev_m = 0;
  double relative_volume_stddev = 0;  // From the error of the scale.
  // Returns false for a position whose height was interpolated. May be empty.
  std::function<bool(const Eigen::Vector2d&)> is_measured;
};

struct Volume {
  double GetNetVolumeM3() const { return cut_m3 - fill_m3; }
  double GetStddevM3() const {
    return std::hypot(std::hypot(surface_stddev_m3, base_stddev_m3), scale_stddev_m3,
                      gap_stddev_m3);
  }

  double area_m2 = 0, perimeter_m = 0;
  double cut_m3 = 0, fill_m3 = 0;  // Above and below the base.
  // Independent components of the net volume's error.
  double surface_stddev_m3 = 0, base_stddev_m3 = 0, scale_stddev_m3 = 0, gap_stddev_m3 = 0;
  double missing_fraction = 0;       // The surface or the base has no data.
  double interpolated_fraction = 0;  // The surface has data that were not measured.
  double base_height_m = NAN;  // At the center of the outlines; NaN unless the base is planar.
  double base_slope_deg = NAN;
  // The median and the RMS of the surface minus the base, along the outlines.
  double boundary_offset_m = NAN, boundary_rms_m = NAN;
};

// Missing heights are interpolated. Throws if over a third of the area lacks them, or half of the
// outlines that the base depends on.
Volume ComputeVolume(const HeightField& surface, const MeasuredShape& polygon,
                     const BaseSurface& base, const SurfaceErrorModel& errors);

struct ProfileSample {
  double distance_m;
  Eigen::Vector2d position;
  double height_m, base_height_m;  // NaN if missing.
};

// `spacing_m` defaults to the cell size. Throws if no sample has a height, or there are over a
// million.
std::vector<ProfileSample> ComputeProfile(const HeightField& surface, const MeasuredShape& line,
                                          const std::optional<BaseSurface>& base,
                                          std::optional<double> spacing_m);

}  // namespace relievo

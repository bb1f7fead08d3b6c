#pragma once

#include <Eigen/Core>
#include <optional>
#include <span>
#include <vector>

#include "relievo/core/survey.h"
#include "relievo/geo/crs.h"
#include "relievo/geo/output_frame.h"
#include "relievo/sfm/sim3.h"

namespace relievo {

// How the run that computed the cameras georeferenced them.
struct RunGeoreference {
  struct Gcp {
    Eigen::Vector3d residual_m;  // z is NaN without a height.
    bool is_outlier = false;
  };

  OutputFrame frame;
  std::optional<Crs> crs;  // Set if and only if `frame.map_frame` is set.
  bool is_from_gnss = false;
  std::vector<Gcp> gcps;  // Those that it triangulated.
};

// Returns `point`, in the world frame of the cameras, in WGS 84, if the run relates them.
std::optional<Eigen::Vector3d> ConvertModelPointToWgs84(const RunGeoreference& run,
                                                        const Eigen::Vector3d& point);

// The coordinates of markers in a Cartesian frame, in meters with z up.
struct ControlFrame {
  std::vector<Eigen::Vector3d> positions_m;  // NaN for a scale bar endpoint.
  // Set if the run's georeference relates the model to the markers' CRS.
  std::optional<Sim3> frame_from_model;
};

// `markers` are in `crs`. Throws if one lies outside it.
ControlFrame ComputeControlFrame(const Crs& crs, std::span<const Marker> markers,
                                 const RunGeoreference& run);

}  // namespace relievo

#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "relievo/core/progress.h"
#include "relievo/core/survey.h"

namespace relievo {

inline constexpr size_t kMaxControlPointCount = 1000;

// The control points and scale bars that a user is marking.
struct ControlProject {
  std::string crs_code;  // Empty if no marker has coordinates.
  std::vector<Marker> markers;
  // One list per marker: detected marks that the user has neither accepted nor rejected.
  std::vector<std::vector<MarkerObservation>> proposals;
  std::vector<ScaleBar> scale_bars;
  double gcp_stddev_m = 0;  // Horizontal, as the list states it; 0 if that is within the default.
};

// Throws unless the labels are unique, the coordinates finite and the scale bars valid.
void ValidateControlProject(const ControlProject& project);

// Adds `markers`, whose positions are in the CRS `crs_code`. One with the label or the position of
// an existing point updates it, and keeps its marks unless it brings its own. The other existing
// points stay if the CRS is the same.
void MergeControlPoints(const std::string& crs_code, std::span<const Marker> markers,
                        ControlProject& project, Progress& progress);

// Replaces the scale bars and their endpoints. `scale_bars` index `endpoints`.
void ReplaceScaleBars(std::span<const Marker> endpoints, std::span<const ScaleBar> scale_bars,
                      ControlProject& project);

}  // namespace relievo

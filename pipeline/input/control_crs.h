#pragma once

#include <Eigen/Core>
#include <optional>
#include <span>
#include <string>

#include "relievo/core/progress.h"
#include "relievo/geo/crs.h"
#include "relievo/io/control_list.h"

namespace relievo {

// Returns the CRS of a file's `points`: its own, or else `fallback_crs_text` (the value of --crs).
// Converts `points` so that X is the easting or longitude, and Z has the CRS's unit. The evidence
// is `gnss_center_wgs84`, the median position of the images, and the CRS's area of use. Throws if
// the CRS or the axis order remains unknown. The result's `code` is valid in `FormatGcpFile`.
Crs ResolveDeclaredCrs(const CoordinateDeclaration& declaration,
                       const std::optional<std::string>& fallback_crs_text,
                       const std::optional<Eigen::Vector3d>& gnss_center_wgs84,
                       std::span<Eigen::Vector3d> points, Progress& progress);

// Applies `ResolveDeclaredCrs` to the markers of `list`, and converts its `stddevs` to meters.
Crs ResolveControlCrs(ControlList& list, const std::optional<std::string>& fallback_crs_text,
                      const std::optional<Eigen::Vector3d>& gnss_center_wgs84, Progress& progress);

}  // namespace relievo

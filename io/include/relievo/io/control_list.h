#pragma once

#include <Eigen/Core>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "relievo/core/progress.h"
#include "relievo/core/survey.h"
#include "relievo/io/survey_files.h"

// Lists of surveyed points, with or without image observations: OpenDroneMap's GCP file, tables
// with a header row, and point files such as PNEZD. docs/surveys.md describes them.

namespace relievo {

struct ControlList {
  // `ResolveControlCrs` in pipeline/input/control_crs.h completes the CRS and the axis order.
  CoordinateDeclaration declaration;
  // In the order of the file, with unique labels. A marker may have no observations.
  std::vector<Marker> markers;
  // Horizontal and vertical standard deviations, one per marker; 0 if unspecified.
  std::vector<Eigen::Vector2d> stddevs;
  bool are_stddevs_in_meters = false;  // Otherwise they have the unit of the coordinates.
};

// Parses the bytes of a file. Errors start with `source_name` and the line number.
ControlList ParseControlList(std::string_view bytes, const std::string& source_name,
                             const ImageSizeMap& image_sizes, Progress& progress);
ControlList ReadControlList(const Path& path, const ImageSizeMap& image_sizes, Progress& progress);

// Returns the label under which `FormatGcpFile` writes `marker`. That format encodes the role in
// the label: only a checkpoint's starts with CHK.
std::string GetGcpFileLabel(const Marker& marker);

// Returns OpenDroneMap's gcp_list.txt, with `kGeneratorTag` in a comment. Scale bar endpoints and
// markers without observations are omitted, since the format has one row per observation.
std::string FormatGcpFile(std::string_view crs_text, std::span<const Marker> markers);

// Returns a file for --scale-bars, with `kGeneratorTag` in a comment. `scale_bars` index `markers`.
std::string FormatScaleBarFile(std::span<const Marker> markers,
                               std::span<const ScaleBar> scale_bars);

}  // namespace relievo

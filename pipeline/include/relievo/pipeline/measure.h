#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "relievo/core/progress.h"

// Volumes and profiles of a run's surface: dsm.tif or, without one, cloud.ply seen from above.
// docs/measure.md describes the results.

namespace relievo {

enum class MeasurementKind { kVolume, kProfile };

struct MeasureOptions {
  // "plane", "lowest", "dtm", a height in the vertical unit, or the path of another output
  // directory or of a DSM. Unset means "plane" for volumes, and no base for profiles.
  std::optional<std::string> base;
  // The distance between the samples of a profile. Unset means the cell size.
  std::optional<double> spacing_m;
};

// GeoJSON text. Its coordinates are WGS 84 longitude and latitude, those of its `crs` member, or
// those of the run: its CRS or, without one, the coordinates of cloud.ply plus its offset.
struct GeoJsonSource {
  std::string text;
  std::string name;  // For messages.
};

// Reads a file, up to the size limit of survey files.
GeoJsonSource ReadGeoJsonSource(const std::filesystem::path& path);

// Returns a JSON list with one object per polygon or line, in the order of `geometry`; see
// docs/measure.md for its keys. One that cannot be measured has the key `error`. Throws if that
// applies to all of them, or there is none. Writes no file.
std::string Measure(const std::filesystem::path& output_directory, MeasurementKind kind,
                    const GeoJsonSource& geometry, const MeasureOptions& options,
                    Progress& progress);

// Formats the result of `Measure` for a terminal: a table of volumes, or CSV of profiles.
std::string FormatMeasurements(MeasurementKind kind, std::string_view json);

}  // namespace relievo

#pragma once

#include <optional>

#include "relievo/geo/crs.h"
#include "relievo/io/file.h"
#include "relievo/io/placement.h"

// The georeference of the results in an output directory. `source` is a PLY or GLB result.
namespace relievo {

Placement ReadResultPlacement(const Path& source);

std::optional<Crs> ReadReportedCrs(const Path& output_directory);

// Returns the CRS that `source` declares or, since editors discard it, that of the report.
std::optional<Crs> FindResultCrs(const Path& output_directory, const Path& source);

HeightDatum ReadReportedHeightDatum(const Path& output_directory);

}  // namespace relievo

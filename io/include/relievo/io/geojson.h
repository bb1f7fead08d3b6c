#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "relievo/core/map_grid.h"

namespace relievo {

// One polygon or line of a feature. Heights are dropped.
struct GeoJsonShape {
  std::string name;  // The feature's `name`, `label`, `title` or `id`, or else its number.
  int feature_index = 0;
  // A line, or the outer rings of a polygon: several if it intersected itself. Rings are closed.
  std::vector<PolygonRing> outlines;
  std::vector<PolygonRing> holes;
};

struct GeoJsonShapes {
  std::vector<GeoJsonShape> polygons, lines;
  std::string crs;  // WKT or a code; WGS 84 unless the file has a `crs` member.
};

// Errors name `source_name`.
GeoJsonShapes ParseGeoJsonShapes(std::string_view bytes, const std::string& source_name);

}  // namespace relievo

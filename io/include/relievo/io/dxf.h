#pragma once

#include "relievo/io/file.h"

namespace relievo {

// Converts the GeoPackage of `WriteContours` to DXF R12, in the units of its CRS: one 3D polyline
// for each contour, on the layer CONTOUR_MAJOR or CONTOUR_MINOR.
void ConvertContoursToDxf(const Path& geopackage_path, const Path& dxf_path);

}  // namespace relievo

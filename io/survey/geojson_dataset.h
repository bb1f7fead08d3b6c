#pragma once

#include <ogrsf_frmts.h>

#include <string>

#include "relievo/core/map_grid.h"

// GDAL's side of the GeoJSON readers. The caller holds a `GdalScope`. Errors name `source_name`.

namespace relievo {

// The result has one layer.
GDALDatasetUniquePtr OpenGeoJson(std::string json, const std::string& source_name);

// Returns the CRS as WKT or a code; WGS 84 unless the file has a `crs` member.
std::string GetLayerCrs(OGRLayer& layer);

// Appends the polygons in `geometry`, which may be a nested collection, to `polygons`.
void CollectPolygons(const OGRGeometry& geometry, OGRMultiPolygon& polygons);

// Closes the rings of `polygon` and resolves their self-intersections.
OGRMultiPolygon RepairPolygon(OGRPolygon& polygon, const std::string& source_name);

PolygonRing GetCurveVertices(const OGRSimpleCurve& curve);

}  // namespace relievo

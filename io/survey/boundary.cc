#include <memory>

#include "io/survey/geojson_dataset.h"
#include "io/system/gdal_scope.h"
#include "io/system/text_reader.h"
#include "relievo/core/error.h"
#include "relievo/io/maps.h"

namespace relievo {

Boundary ReadBoundary(const Path& path) {
  const GdalScope scope;
  const GDALDatasetUniquePtr dataset =
      OpenGeoJson(ReadFile(path, TextReader::kMaxUserFileBytes), path.string());
  OGRLayer& layer = *dataset->GetLayer(0);
  OGRMultiPolygon polygons, valid_polygons;
  for (const auto& feature : layer) {
    if (const OGRGeometry* geometry = feature->GetGeometryRef())
      CollectPolygons(*geometry, polygons);
  }
  for (OGRPolygon* polygon : polygons)
    CollectPolygons(RepairPolygon(*polygon, path.string()), valid_polygons);
  if (valid_polygons.IsEmpty() != 0) throw Error("{} contains no polygon", path.string());
  // Adding one polygon at a time would take quadratic time.
  const std::unique_ptr<OGRGeometry> polygon_union(valid_polygons.UnionCascaded());
  if (!polygon_union)
    throw Error("{}: cannot merge the polygons: {}", path.string(), CPLGetLastErrorMsg());
  OGRMultiPolygon merged_polygons;
  CollectPolygons(*polygon_union, merged_polygons);
  Boundary boundary{.wkt = GetLayerCrs(layer)};
  for (const OGRPolygon* polygon : merged_polygons) {
    for (const OGRLinearRing* ring : *polygon) boundary.rings.push_back(GetCurveVertices(*ring));
  }
  return boundary;
}

}  // namespace relievo

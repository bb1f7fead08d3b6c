#include "relievo/io/geojson.h"

#include <format>
#include <span>

#include "io/survey/geojson_dataset.h"
#include "io/system/gdal_scope.h"
#include "io/system/unicode.h"

namespace relievo {
namespace {

void CollectLineShapes(const OGRGeometry& geometry, std::vector<GeoJsonShape>& lines) {
  const OGRwkbGeometryType type = wkbFlatten(geometry.getGeometryType());
  if (type == wkbLineString && geometry.IsEmpty() == 0)
    lines.push_back({.outlines = {GetCurveVertices(*geometry.toLineString())}});
  if (type != wkbMultiLineString && type != wkbGeometryCollection) return;
  for (const OGRGeometry* part : *geometry.toGeometryCollection()) CollectLineShapes(*part, lines);
}

void CollectPolygonShapes(const OGRGeometry& geometry, const std::string& source_name,
                          std::vector<GeoJsonShape>& shapes) {
  OGRMultiPolygon polygons;
  CollectPolygons(geometry, polygons);
  for (OGRPolygon* polygon : polygons) {
    GeoJsonShape& shape = shapes.emplace_back();
    for (const OGRPolygon* part : RepairPolygon(*polygon, source_name)) {
      for (const OGRLinearRing* ring : *part) {
        (ring == part->getExteriorRing() ? shape.outlines : shape.holes)
            .push_back(GetCurveVertices(*ring));
      }
    }
  }
}

std::string GetFeatureName(const OGRFeature& feature, int feature_index) {
  for (const char* field_name : {"name", "label", "title", "id"}) {
    const int field_index = feature.GetFieldIndex(field_name);  // Case-insensitive.
    if (field_index >= 0 && *feature.GetFieldAsString(field_index) != '\0')
      return feature.GetFieldAsString(field_index);
  }
  return std::to_string(feature_index + 1);
}

void NameFeatureShapes(const OGRFeature& feature, int feature_index,
                       std::span<GeoJsonShape> shapes) {
  const std::string name = GetFeatureName(feature, feature_index);
  for (size_t i = 0; i < shapes.size(); ++i) {
    shapes[i].name = shapes.size() == 1 ? name : std::format("{} (part {})", name, i + 1);
    shapes[i].feature_index = feature_index;
  }
}

}  // namespace

GeoJsonShapes ParseGeoJsonShapes(std::string_view bytes, const std::string& source_name) {
  const GdalScope scope;
  const GDALDatasetUniquePtr dataset = OpenGeoJson(DecodeUnicode(bytes), source_name);
  OGRLayer& layer = *dataset->GetLayer(0);
  GeoJsonShapes shapes{.crs = GetLayerCrs(layer)};
  int feature_index = 0;
  for (const auto& feature : layer) {
    if (const OGRGeometry* geometry = feature->GetGeometryRef()) {
      const size_t polygon_count = shapes.polygons.size(), line_count = shapes.lines.size();
      CollectPolygonShapes(*geometry, source_name, shapes.polygons);
      CollectLineShapes(*geometry, shapes.lines);
      NameFeatureShapes(*feature, feature_index, std::span(shapes.polygons).subspan(polygon_count));
      NameFeatureShapes(*feature, feature_index, std::span(shapes.lines).subspan(line_count));
    }
    ++feature_index;
  }
  return shapes;
}

}  // namespace relievo

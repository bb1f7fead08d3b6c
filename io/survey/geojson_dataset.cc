#include "io/survey/geojson_dataset.h"

#include <cpl_json.h>

#include <array>
#include <cmath>
#include <memory>

#include "relievo/core/error.h"

namespace relievo {
namespace {

// Throws unless all coordinates below `node` are finite numbers. GDAL drops a ring that has another
// value without an error, which would change the area.
void CheckCoordinates(const CPLJSONObject& node, bool is_coordinate,
                      const std::string& source_name) {
  using enum CPLJSONObject::Type;
  const CPLJSONObject::Type type = node.GetType();
  if (type == Array) {
    const CPLJSONArray array = node.ToArray();
    for (int i = 0; i < array.Size(); ++i) CheckCoordinates(array[i], is_coordinate, source_name);
  } else if (!is_coordinate) {
    for (const CPLJSONObject& member : node.GetChildren()) {
      if (member.GetName() != "properties")
        CheckCoordinates(member, member.GetName() == "coordinates", source_name);
    }
  } else if (type != Integer && type != Long &&
             !(type == Double && std::isfinite(node.ToDouble()))) {
    throw Error("{}: a coordinate is not a finite number: {}", source_name,
                node.IsValid() && type != Null
                    ? node.Format(CPLJSONObject::PrettyFormat::Plain).substr(0, 40)
                    : "null");
  }
}

}  // namespace

GDALDatasetUniquePtr OpenGeoJson(std::string json, const std::string& source_name) {
  // GDAL receives the contents rather than a path, which it could mistake for a URL.
  json.erase(0, json.find('{'));
  constexpr std::array<const char*, 2> kDrivers = {"GeoJSON", nullptr};
  GDALDatasetUniquePtr dataset(GDALDataset::Open(json.c_str(), GDAL_OF_VECTOR, kDrivers.data()));
  if (!dataset || dataset->GetLayerCount() == 0)
    throw Error("{} is not a GeoJSON file", source_name);
  if (CPLJSONDocument document; document.LoadMemory(json))
    CheckCoordinates(document.GetRoot(), /*is_coordinate=*/false, source_name);
  return dataset;
}

std::string GetLayerCrs(OGRLayer& layer) {
  char* wkt = nullptr;
  const bool is_exported =
      layer.GetSpatialRef() != nullptr && layer.GetSpatialRef()->exportToWkt(&wkt) == OGRERR_NONE;
  const std::unique_ptr<char, decltype(&VSIFree)> wkt_owner(wkt, VSIFree);
  return is_exported ? wkt : "EPSG:4326";
}

void CollectPolygons(const OGRGeometry& geometry, OGRMultiPolygon& polygons) {
  const OGRwkbGeometryType type = wkbFlatten(geometry.getGeometryType());
  if (type == wkbPolygon && geometry.IsEmpty() == 0) polygons.addGeometry(&geometry);
  if (type != wkbMultiPolygon && type != wkbGeometryCollection) return;
  for (const OGRGeometry* part : *geometry.toGeometryCollection()) CollectPolygons(*part, polygons);
}

OGRMultiPolygon RepairPolygon(OGRPolygon& polygon, const std::string& source_name) {
  polygon.flattenTo2D();
  polygon.closeRings();
  const std::unique_ptr<OGRGeometry> valid_geometry(polygon.MakeValid());
  if (!valid_geometry)
    throw Error("{}: a polygon is not valid: {}", source_name, CPLGetLastErrorMsg());
  OGRMultiPolygon valid_polygons;
  CollectPolygons(*valid_geometry, valid_polygons);
  return valid_polygons;
}

PolygonRing GetCurveVertices(const OGRSimpleCurve& curve) {
  PolygonRing vertices;
  for (const OGRPoint& point : curve) vertices.emplace_back(point.getX(), point.getY());
  return vertices;
}

}  // namespace relievo

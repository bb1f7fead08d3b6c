#include <algorithm>
#include <cmath>
#include <filesystem>
#include <functional>

#include "pipeline/report/json.h"
#include "relievo/geo/crs.h"
#include "relievo/io/maps.h"
#include "relievo/pipeline/demo.h"
#include "relievo/synth/town.h"

namespace relievo {
namespace {

Eigen::Vector3d ConvertTruthToUtm(const SurveySceneOptions& options,
                                  const Eigen::Vector2d& position, double height_m = 0) {
  return options.ToUtm({position.x(), position.y(), height_m});
}

// Writes `get_value` of the scene position of each cell in the square of the town.
void WriteTruthRaster(const Path& path, const SurveySceneOptions& options,
                      const std::function<double(const Eigen::Vector2d&)>& get_value) {
  constexpr double kMinCellSizeM = 0.2;
  constexpr int kMaxSizeCells = 2048;
  const double size_m = options.GetSceneOptions().town_size_m;
  const int size_cells = std::min(static_cast<int>(size_m / kMinCellSizeM), kMaxSizeCells);
  const MapGrid scene_grid{Eigen::Vector2d(-size_m, size_m) / 2,
                           Eigen::Vector2d(size_m, -size_m) / size_cells, size_cells, size_cells};
  const Eigen::Vector2d first_corner = ConvertTruthToUtm(options, scene_grid.origin).head<2>(),
                        last_corner = ConvertTruthToUtm(options, -scene_grid.origin).head<2>();
  const RasterLayout layout{
      .grid = {first_corner, (last_corner - first_corner) / size_cells, size_cells, size_cells},
      .wkt = ParseCrsCandidates("EPSG:32633")[0].wkt,
      .tile_size_px = kMaxSizeCells};
  WriteFloatGeoTiff(path, layout, [&](const TileWindow& window, int /*band_index*/) {
    const MapGrid grid = scene_grid.Crop(window.bounds);
    Image<float> values(grid.width, grid.height);
    for (int y = 0; y < grid.height; ++y) {
      for (int x = 0; x < grid.width; ++x)
        values(x, y) = static_cast<float>(get_value(grid.CellToMapPosition({x + 0.5, y + 0.5})));
    }
    return values;
  });
}

void WriteStockpiles(const Path& path, const SurveySceneOptions& options, const Town& town) {
  OrderedJson features = OrderedJson::array();
  for (const Town::Stockpile& stockpile : town.stockpiles) {
    OrderedJson ring = OrderedJson::array();
    for (const Eigen::Vector2d& vertex : town.ComputeFootprint(stockpile)) {
      const Eigen::Vector3d vertex_utm = ConvertTruthToUtm(options, vertex);
      ring.push_back({vertex_utm.x(), vertex_utm.y()});
    }
    ring.push_back(ring.front());
    features.push_back(
        {{"type", "Feature"},
         {"properties", {{"volume_m3", town.ComputeVolume(stockpile)}}},
         {"geometry", {{"type", "Polygon"}, {"coordinates", OrderedJson::array({ring})}}}});
  }
  const OrderedJson collection{
      {"type", "FeatureCollection"},
      {"crs", {{"type", "name"}, {"properties", {{"name", "urn:ogc:def:crs:EPSG::32633"}}}}},
      {"features", features}};
  WriteFile(path, SerializeJson(collection) + "\n");
}

}  // namespace

void WriteSurveyTruthMaps(const Path& directory, const SurveySceneOptions& options) {
  constexpr double kRayHeightM = 1000;
  const SceneOptions scene_options = options.GetSceneOptions();
  const SyntheticScene scene(scene_options);
  const Town town(options.seed, scene_options.town_size_m, options.additions);
  const Eigen::Vector3d down = -Eigen::Vector3d::UnitZ();
  std::filesystem::create_directories(directory);
  WriteTruthRaster(directory / "dsm.tif", options, [&](const Eigen::Vector2d& position) {
    const double distance_m =
        scene.CastRay({position.x(), position.y(), kRayHeightM}, down).value_or(NAN);
    return ConvertTruthToUtm(options, position, kRayHeightM - distance_m).z();
  });
  WriteTruthRaster(directory / "dtm.tif", options, [&](const Eigen::Vector2d& position) {
    return ConvertTruthToUtm(options, position, town.GetTerrainHeight(position)).z();
  });
  WriteTruthRaster(directory / "crown_mask.tif", options, [&](const Eigen::Vector2d& position) {
    return scene.HitsCrown({position.x(), position.y(), kRayHeightM}, down) ? 1 : 0;
  });
  WriteStockpiles(directory / "stockpiles.geojson", options, town);
}

}  // namespace relievo

#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "pipeline/stages/map_options.h"
#include "pipeline/stages/map_tiles.h"
#include "pipeline/stages/roi.h"
#include "pipeline/stages/run_context.h"
#include "pipeline/stages/stages.h"
#include "relievo/geo/elevation.h"
#include "relievo/geo/map_statistics.h"
#include "relievo/geo/point_classification.h"
#include "relievo/geo/raster_plane.h"

namespace relievo {
namespace {

// Identifies `context.map_tiles` in the coordinates of the output CRS.
CacheKey ComputeGeoreferencedTilesKey(const RunContext& context) {
  return CacheKey(context.map_tiles->key())
      .Add(context.georeference.crs->wkt)
      .Add(ToString(context.georeference.height_datum))
      .AddValues({context.map_tiles->frame().offset.data(), 3});
}

StageEstimate EstimateMapTilesStage(const Workload& workload) {
  return {
      .duration_s = workload.EvaluateCost({.per_megapixel = 0.02, .per_matching_megapixel = 0.5}),
      .work_kind = WorkKind::kScalar,
      .disk_bytes = 1e6 * workload.EvaluateCost({4, 1, 5}),
      .min_task_bytes = 250'000'000,
      .task_name = "a map tile",
      .memory_hint = "use --until cloud"};
}

StageResult RunMapTilesStage(RunContext& context) {
  if (!context.georeference.crs) return {};
  if (!IsNadirOrOblique(context.filtered_depth->GetPrincipalViews())) {
    context.runner.progress().LogInfo(
        "no maps are produced: most images are neither nadir nor oblique aerial views");
    return {};
  }
  const auto tiles = std::make_shared<const MapTiles>(
      context, StageId::kMapTiles, *context.georeference.frame.map_frame,
      MapOptions{.pixel_size_m = context.options.maps.gsd_m,
                 .boundary = ClipBoundaryToRoi(context, ComputeMapBoundary(context)),
                 .ground_filter = context.options.maps.ground_filter,
                 .memory_bytes = context.runner.memory_budget_bytes()});
  if (tiles->ComputeTiles(context.runner) == BatchStatus::kPartial) return {};
  context.map_tiles = tiles;
  return {.key = ComputeGeoreferencedTilesKey(context).digest()};
}

// Clips the dense cloud to the boundary and `--roi` and, given map tiles, classifies its points.
void WriteLasCloud(const RunContext& context, const Path& path) {
  const Crs& crs = *context.georeference.crs;
  const MapFrame& frame = *context.georeference.frame.map_frame;
  const MapPlan* plan = context.map_tiles ? &context.map_tiles->plan() : nullptr;
  const BoundaryMask boundary_mask(ComputeMapBoundary(context), plan);
  const ConvexRegion region = GetCloudRegion(context);
  const auto read_chunk = [&](int view_index) {
    const std::vector<CloudPoint> points = context.cloud.ReadChunk(view_index);
    std::vector<LasPoint> las_points;
    las_points.reserve(points.size());
    for (const CloudPoint& point : points) {
      const Eigen::Vector3d point_in_model = Eigen::Vector3f(point.position.data()).cast<double>();
      const Eigen::Vector3d point_in_map = frame.map_from_model(point_in_model);
      if (!boundary_mask.Contains(point_in_map) ||
          !region.Contains(context.georeference.frame.origin + point_in_model))
        continue;
      las_points.push_back({frame.MapToCrs(point_in_map), point.color,
                            std::to_underlying(ClassifyPoint(plan, point_in_map))});
    }
    return las_points;
  };
  const double horizontal_scale = crs.is_geographic ? 1e-8 : 1e-3;
  WriteLas(path, crs.wkt, frame.offset, {horizontal_scale, horizontal_scale, 1e-3},
           context.filtered_depth->size(), read_chunk);
}

// `derive_heights` is `MaskDsmTile` or `ComputeDtmTile`.
void WriteElevationModel(const RunContext& context, decltype(MaskDsmTile)* derive_heights,
                         const Path& path) {
  const MapTiles& tiles = *context.map_tiles;
  const MapPlan& plan = tiles.plan();
  const Georeference& georeference = context.georeference;
  const RasterLayout layout{
      .grid = ConvertGridToCrs(tiles.frame(), plan.dsm_grid()),
      .wkt = georeference.crs->wkt,
      .tile_size_px = plan.tile_size_cells,
      .metadata = {{"HEIGHT_DATUM", std::string(ToString(georeference.height_datum))}},
      .height_unit = georeference.crs->height_unit};
  WriteFloatGeoTiff(path, layout, [&](const TileWindow& window, int /*band_index*/) {
    const Eigen::Vector2i first_cell =
        plan.GetTileBox(window.tile_index).min() + window.bounds.min();
    return ConvertHeightsToCrs(tiles.frame(),
                               derive_heights(plan, first_cell, tiles.ReadDsmWindow(window)));
  });
}

std::vector<std::string> ListMapOutputs(const RunContext& context) {
  if (!context.georeference.crs) return {};
  std::vector<std::string> names = {kOrthomosaicName, kDtmName, kDsmName, kLasName, kContoursName};
  if (!context.inputs.multispectral) return names;
  const MultispectralDataset& dataset = context.inputs.multispectral->dataset;
  const bool is_calibrated = dataset.HasCommonScale();
  if (dataset.FindNirBand() && dataset.FindRedBand())
    names.emplace_back(is_calibrated ? kNdviName : kUncalibratedNdviName);
  if (dataset.FindNirBand() && dataset.FindRedEdgeBand())
    names.emplace_back(is_calibrated ? kNdreName : kUncalibratedNdreName);
  const auto has_color_reference = [](const Capture& capture) {
    return capture.images[0].wavelengths_nm.size() != 1;
  };
  if (std::ranges::any_of(dataset.captures, has_color_reference))
    names.emplace_back(kRgbOrthomosaicName);
  return names;
}

// Writes the output `name`, which is one of `ListMapOutputs` other than the contours.
void WriteMapOutput(const RunContext& context, std::string_view name, const Path& path) {
  if (name == kLasName) return WriteLasCloud(context, path);
  if (name == kDsmName) return WriteElevationModel(context, MaskDsmTile, path);
  if (name == kDtmName) return WriteElevationModel(context, ComputeDtmTile, path);
  const MapTiles& tiles = *context.map_tiles;
  const std::string wkt = GetHorizontalCrs(*context.georeference.crs).wkt;
  if (name == kOrthomosaicName) return tiles.WriteOrtho(path, wkt);
  if (name == kRgbOrthomosaicName) return tiles.WriteColorOrtho(path, wkt);
  const MultispectralDataset& dataset = context.inputs.multispectral->dataset;
  const std::string qualifier = dataset.HasCommonScale() ? "" : "Uncalibrated ";
  if (name == kNdviName || name == kUncalibratedNdviName)
    return tiles.WriteNormalizedDifference(path, wkt, qualifier + "NDVI", *dataset.FindRedBand());
  tiles.WriteNormalizedDifference(path, wkt, qualifier + "NDRE", *dataset.FindRedEdgeBand());
}

// Also records the contour interval in `context.map_statistics`.
Artifact CreateContoursArtifact(RunContext& context) {
  const MapTiles& tiles = *context.map_tiles;
  const Crs& crs = *context.georeference.crs;
  MapStatistics& statistics = *context.map_statistics;
  Image<float> heights = ConvertHeightsToCrs(tiles.frame(), SmoothGroundHeights(tiles.plan()));
  const double interval = context.options.maps.contour_interval.value_or(
      SelectContourInterval(heights, 4 * statistics.dsm_cell_size_m / crs.meters_per_height_unit));
  statistics.contour_interval_m = interval * crs.meters_per_height_unit;
  return {kContoursName, ComputeGeoreferencedTilesKey(context).Add(interval),
          [&tiles, &crs, interval, heights = std::move(heights)](const Path& path) {
            WriteContours(path, ConvertGridToCrs(tiles.frame(), tiles.plan().coarse_grid),
                          GetHorizontalCrs(crs).wkt, heights, interval);
          }};
}

ArtifactBatch CreateMapArtifacts(RunContext& context) {
  const size_t band_count =
      context.inputs.multispectral ? context.inputs.multispectral->dataset.bands.size() : 0;
  ArtifactBatch batch{.label = "maps", .bytes_per_artifact = (160 + 16 * band_count) << 20};
  for (const std::string& name : ListMapOutputs(context)) {
    if (name == kContoursName) {
      batch.artifacts.push_back(CreateContoursArtifact(context));
    } else {
      batch.artifacts.push_back(
          {name,
           AddRegionToKey(ComputeGeoreferencedTilesKey(context),
                          name == kLasName ? GetCloudRegion(context) : ConvexRegion()),
           [&context, name](const Path& path) { WriteMapOutput(context, name, path); }});
    }
  }
  return batch;
}

StageResult RunMapsStage(RunContext& context) {
  if (!context.georeference.crs) return {};
  StageResult result;
  if (const MapTiles* tiles = context.map_tiles.get()) {
    context.map_statistics = ComputeMapStatistics(
        tiles->plan(), [&](int tile_index) { return tiles->ReadColorTile(tile_index); });
    result.outputs = CreateMapArtifacts(context);
  } else {
    result.outputs.artifacts.push_back({.name = kLasName, .write = [&context](const Path& path) {
                                          WriteLasCloud(context, path);
                                        }});
  }
  for (const Artifact& artifact : result.outputs.artifacts)
    context.summary.map_file_names.push_back(artifact.name);
  return result;
}

StageResult RunOrthophotoStage(RunContext& context) {
  const MapFrame frame =
      ComputeOrthophotoFrame(*context.options.maps.plane_points, context.georeference.frame,
                             context.filtered_depth->GetViews());
  const auto tiles = std::make_shared<const MapTiles>(
      context, StageId::kOrthophoto, frame,
      MapOptions{.pixel_size_m = context.options.maps.gsd_m,
                 .boundary = ComputeOrthophotoBoundary(context, frame),
                 .should_filter_ground = false,
                 .memory_bytes = context.runner.memory_budget_bytes()});
  if (tiles->ComputeTiles(context.runner) == BatchStatus::kPartial) return {};
  context.summary.map_file_names.emplace_back(kOrthophotoName);
  StageResult result{.key = tiles->key().digest()};
  result.outputs.artifacts.push_back({kOrthophotoName, tiles->key(), [tiles](const Path& path) {
                                        tiles->WriteOrtho(path, /*wkt=*/"");
                                      }});
  return result;
}

bool MayProduceMaps(const Workload& workload) { return workload.may_be_georeferenced; }

}  // namespace

StageDefinition DefineMapTilesStage() {
  return {.id = StageId::kMapTiles,
          .phase = Phase::kMaps,
          .dependencies = {StageId::kCloud, StageId::kBands},
          .shard_step = Shard::Step::kTiles,
          .is_enabled = MayProduceMaps,
          .estimate = EstimateMapTilesStage,
          .run = RunMapTilesStage};
}

StageDefinition DefineMapsStage() {
  return {.id = StageId::kMaps,
          .phase = Phase::kMaps,
          .dependencies = {StageId::kMapTiles},
          .output_prefixes = {kOrthomosaicName, kRgbOrthomosaicName, kNdviName, kNdreName,
                              kUncalibratedNdviName, kUncalibratedNdreName, kDsmName, kDtmName,
                              kContoursName, kLasName},
          .is_enabled = MayProduceMaps,
          .list_outputs = ListMapOutputs,
          .run = RunMapsStage};
}

StageDefinition DefineOrthophotoStage() {
  return {
      .id = StageId::kOrthophoto,
      .phase = Phase::kMaps,
      .dependencies = {StageId::kCloud, StageId::kBands},
      .output_prefixes = {kOrthophotoName},
      .is_enabled =
          [](const Workload& workload) { return workload.options.maps.plane_points.has_value(); },
      .estimate = EstimateMapTilesStage,
      .list_outputs = [](const RunContext&) { return std::vector<std::string>{kOrthophotoName}; },
      .run = RunOrthophotoStage};
}

}  // namespace relievo

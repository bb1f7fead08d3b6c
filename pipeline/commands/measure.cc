#include "relievo/pipeline/measure.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <span>
#include <vector>

#include "pipeline/measure/base_selection.h"
#include "pipeline/measure/measurement_format.h"
#include "pipeline/measure/run_accuracy.h"
#include "pipeline/measure/shapes.h"
#include "relievo/core/error.h"

namespace relievo {
namespace {

// The inputs that all shapes of a file share.
struct MeasurementSite {
  HeightField surface;
  std::optional<BaseSurface> base;
  RunAccuracy accuracy;
};

// `description` names the polygon.
void ReportVolumeWarnings(const MeasurementSite& site, const MeasuredShape& polygon,
                          const Volume& volume, const std::string& description,
                          Progress& progress) {
  constexpr double kMaxSilentMissingFraction = 0.02, kMaxSilentInterpolatedFraction = 0.2;
  constexpr double kMaxSilentOffsetCells = 2;
  const double cell_size_m = site.surface.GetCellSizeM(polygon.meters_from_map);
  if (volume.missing_fraction > kMaxSilentMissingFraction ||
      volume.interpolated_fraction > kMaxSilentInterpolatedFraction) {
    progress.LogWarning(
        std::format("{}: {:.0f}% of its area was not measured, and is interpolated", description,
                    100 * (volume.missing_fraction + volume.interpolated_fraction)));
  }
  if (site.base->kind == BaseKind::kSurvey &&
      std::abs(volume.boundary_offset_m) > kMaxSilentOffsetCells * cell_size_m) {
    progress.LogWarning(std::format(
        "{}: the surveys differ by {:+.2f} m along its boundary, which amounts to {:+.4g} m3. "
        "Unless the ground changed there, reconstruct both with the same GCPs",
        description, volume.boundary_offset_m, volume.boundary_offset_m * volume.area_m2));
  }
  if (site.base->kind != BaseKind::kTerrain || volume.missing_fraction > 0) return;
  const Volume terrain = ComputeVolume(site.base->field, polygon, {BaseKind::kPlane}, {});
  if (terrain.GetNetVolumeM3() > std::max(3 * terrain.GetStddevM3(), volume.GetNetVolumeM3())) {
    progress.LogWarning(
        std::format("{}: the DTM keeps stockpiles as terrain, and has {:.4g} m3 above the plane of "
                    "this boundary; measure a pile with --base plane",
                    description, terrain.GetNetVolumeM3()));
  }
}

void CheckShapeIsFinite(const MeasuredShape& shape) {
  const auto is_finite = [](const PolygonRing& ring) {
    return std::ranges::all_of(ring,
                               [](const Eigen::Vector2d& vertex) { return vertex.allFinite(); });
  };
  if (shape.outlines.empty()) throw Error("it has no area");
  if (!std::ranges::all_of(shape.outlines, is_finite) ||
      !std::ranges::all_of(shape.holes, is_finite) || !shape.meters_from_map.allFinite())
    throw Error("it is outside the surface");
}

std::string DescribeSurfaceExtent(const SurfaceSource& source) {
  const Eigen::AlignedBox2d bounds = source.GetRasterBounds();
  std::string text = source.path().string();
  if (!bounds.isEmpty()) {
    text += std::format(" spans X {:.8g} to {:.8g} and Y {:.8g} to {:.8g}, and", bounds.min().x(),
                        bounds.max().x(), bounds.min().y(), bounds.max().y());
  }
  if (!source.crs() || source.crs()->is_local)
    return text + " needs geometry in its own coordinates";
  return std::format("{} is in {}; GeoJSON has the longitude or easting first", text,
                     source.crs()->name);
}

MeasurementSite OpenMeasurementSite(const Path& output_directory, const SurfaceSource& source,
                                    MeasurementKind kind, const MeasureOptions& options,
                                    const std::string& geometry_name,
                                    std::span<MeasuredShape> shapes) {
  Eigen::AlignedBox2d bounds = ComputeShapeBounds(shapes);
  if (const Eigen::AlignedBox2d extent = source.GetRasterBounds(); !extent.isEmpty())
    bounds.clamp(extent);
  if (!(bounds.sizes().array() > 0).all()) {
    throw Error("{}: the geometry is empty or outside the surface. {}", geometry_name,
                DescribeSurfaceExtent(source));
  }
  MeasurementSite site{source.ReadHeights(bounds)};
  const MapGrid& grid = site.surface.grid;
  SetShapeScales(source.crs(), site.surface, shapes);
  if (options.base || kind == MeasurementKind::kVolume)
    site.base =
        SelectBaseSurface(options.base.value_or("plane"), output_directory, source, grid, bounds);
  double cell_size_m = NAN;
  for (const MeasuredShape& shape : shapes)
    cell_size_m = std::fmax(cell_size_m, site.surface.GetCellSizeM(shape.meters_from_map));
  site.accuracy = ReadRunAccuracy(output_directory, cell_size_m,
                                  cell_size_m * std::sqrt(1.0 * grid.width * grid.height) / 2);
  site.accuracy.has_scale = site.accuracy.has_scale || source.crs();
  if (kind == MeasurementKind::kVolume)
    site.accuracy.errors.is_measured = source.ReadPointCoverage(bounds);
  return site;
}

std::string GetHeightUnitName(const SurfaceSource& source, const RunAccuracy& accuracy) {
  if (source.crs() && source.crs()->meters_per_height_unit == source.meters_per_height_unit())
    return source.crs()->height_unit;
  if (!accuracy.has_scale) return "model unit";
  return source.meters_per_height_unit() == 1 ? "metre" : "foot";
}

}  // namespace

GeoJsonSource ReadGeoJsonSource(const Path& path) {
  constexpr size_t kMaxFileBytes = size_t{64} << 20;
  return {ReadFile(path, kMaxFileBytes), path.string()};
}

std::string Measure(const Path& output_directory, MeasurementKind kind,
                    const GeoJsonSource& geometry, const MeasureOptions& options,
                    Progress& progress) {
  const bool is_volume = kind == MeasurementKind::kVolume;
  if (options.spacing_m && (is_volume || !(*options.spacing_m > 0)))
    throw Error("--spacing is for profiles, and must be positive");
  if (!is_directory(output_directory))
    throw Error("{} is not an output directory", output_directory.string());
  const GeoJsonShapes file = ParseGeoJsonShapes(geometry.text, geometry.name);
  const std::vector<GeoJsonShape>& features = is_volume ? file.polygons : file.lines;
  const char* shape_type = is_volume ? "polygon" : "line";
  if (features.empty()) throw Error("{} contains no {}", geometry.name, shape_type);
  const SurfaceSource source(output_directory);
  std::vector<MeasuredShape> shapes = TransformShapes(features, file.crs, geometry.name, source);
  const MeasurementSite site =
      OpenMeasurementSite(output_directory, source, kind, options, geometry.name, shapes);
  if (!site.accuracy.has_scale) {
    progress.LogWarning(std::format(
        "{} has no georeference or scale bars, so the results are in the model's units, not meters",
        output_directory.string()));
  }

  OrderedJson entries = OrderedJson::array();
  std::vector<std::string> errors;
  for (size_t i = 0; i < shapes.size(); ++i) {
    const std::string description =
        std::format("{}, {} '{}'", geometry.name, shape_type, features[i].name);
    OrderedJson& entry = entries.emplace_back(
        OrderedJson{{"name", features[i].name}, {"feature_index", features[i].feature_index}});
    try {
      CheckShapeIsFinite(shapes[i]);
      if (is_volume) {
        const Volume volume =
            ComputeVolume(site.surface, shapes[i], *site.base, site.accuracy.errors);
        ReportVolumeWarnings(site, shapes[i], volume, description, progress);
        entry.update(CreateVolumeEntries(volume, source.meters_per_height_unit()));
      } else {
        entry.update(CreateProfileEntries(
            ComputeProfile(site.surface, shapes[i], site.base, options.spacing_m),
            source.meters_per_height_unit()));
      }
    } catch (const Error& error) {
      // A site's file of piles may include some that this flight did not cover.
      errors.push_back(std::format("{}: {}", description, error.what()));
      entry[is_volume ? "volume_m3" : "samples"] = is_volume ? OrderedJson() : OrderedJson::array();
      entry["error"] = error.what();
    }
    entry["base"] = site.base ? OrderedJson(options.base.value_or("plane")) : OrderedJson();
    entry["height_unit"] = GetHeightUnitName(source, site.accuracy);
    entry["is_metric"] = site.accuracy.has_scale;
  }
  if (errors.size() == shapes.size()) throw Error("{}", errors[0]);
  for (const std::string& error : errors) progress.LogWarning(error);
  return SerializeJson(entries);
}

}  // namespace relievo

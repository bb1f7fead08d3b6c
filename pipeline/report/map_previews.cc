#include <algorithm>
#include <array>
#include <cmath>
#include <format>
#include <span>
#include <vector>

#include "pipeline/report/sections.h"
#include "relievo/align/radiance.h"
#include "relievo/core/resample.h"
#include "relievo/core/statistics.h"
#include "relievo/fusion/color_vector.h"
#include "relievo/io/maps.h"

namespace relievo {
namespace {

constexpr int kMapPreviewSizePx = 1000;
constexpr Color kNoDataColor{255, 255, 255};
constexpr auto kHeightColors = std::to_array<Color>({{62, 100, 180},
                                                     {70, 170, 170},
                                                     {150, 200, 110},
                                                     {235, 215, 110},
                                                     {230, 140, 70},
                                                     {180, 55, 60}});
constexpr auto kVegetationIndexColors =
    std::to_array<Color>({{165, 0, 38}, {255, 255, 191}, {0, 104, 55}});
// For 1 to 5 or more images.
constexpr auto kOverlapColors = std::to_array<Color>(
    {{215, 48, 39}, {252, 141, 89}, {254, 224, 139}, {166, 217, 106}, {26, 152, 80}});

// Colors at equal intervals from `min` to `max`.
struct PreviewColorRamp {
  // Covers `raster`, apart from its extreme values.
  static PreviewColorRamp FitToRaster(std::span<const Color> colors, const Image<float>& raster) {
    const std::vector<float> values = SelectFiniteValues(raster);
    if (values.empty()) return {colors};
    return {colors, ComputeQuantile(values, 0.002), ComputeQuantile(values, 0.998)};
  }

  Color GetColor(float value, float brightness = 1) const {
    if (std::isnan(value)) return kNoDataColor;
    const float fraction = max > min ? std::clamp((value - min) / (max - min), 0.0F, 1.0F) : 0;
    const float position = fraction * static_cast<float>(colors.size() - 1);
    const size_t index = std::min(static_cast<size_t>(position), colors.size() - 2);
    const float weight = position - static_cast<float>(index);
    return ToColor(brightness * ((1 - weight) * ToColorVector(colors[index]) +
                                 weight * ToColorVector(colors[index + 1])));
  }

  std::span<const Color> colors;
  float min = 0, max = 1;
};

// Returns `image` with the legend of `ramp`.
OrderedJson CreateMapLayer(const ColorImage& image, const PreviewColorRamp& ramp) {
  OrderedJson layer = {{"url", EncodeJpegDataUrl(image)}, {"min", ramp.min}, {"max", ramp.max}};
  for (const Color& color : ramp.colors)
    layer["colors"].push_back(std::format("#{:02x}{:02x}{:02x}", color.r, color.g, color.b));
  return layer;
}

// Applies hillshading from the top left. `raster_width` is in the unit of the heights.
OrderedJson CreateShadedReliefLayer(const Path& raster_path, double raster_width) {
  const Image<float> heights = ReadFloatPreview(raster_path, kMapPreviewSizePx);
  const auto ramp = PreviewColorRamp::FitToRaster(kHeightColors, heights);
  const double pixel_size = raster_width / heights.width();
  ColorImage image(heights.width(), heights.height());
  for (int y = 0; y < image.height(); ++y) {
    for (int x = 0; x < image.width(); ++x) {
      const double slope =
          (heights.AtClamped(x + 1, y + 1) - heights.AtClamped(x - 1, y - 1)) / (3 * pixel_size);
      image(x, y) = ramp.GetColor(
          heights(x, y),
          static_cast<float>(1 + 0.35 * (std::isnan(slope) ? 0 : std::tanh(2 * slope))));
    }
  }
  return CreateMapLayer(image, ramp);
}

// With `has_fixed_range`, the colors span 0 to 1, so that they compare between reports.
OrderedJson CreateVegetationIndexLayer(const Path& raster_path, bool has_fixed_range) {
  const Image<float> indices = ReadFloatPreview(raster_path, kMapPreviewSizePx);
  const PreviewColorRamp ramp =
      has_fixed_range ? PreviewColorRamp{kVegetationIndexColors}
                      : PreviewColorRamp::FitToRaster(kVegetationIndexColors, indices);
  return CreateMapLayer(TransformImage(indices, [&](float index) { return ramp.GetColor(index); }),
                        ramp);
}

OrderedJson CreateOverlapLayer(const Image<uint8_t>& view_counts) {
  const PreviewColorRamp ramp{kOverlapColors, 1, kOverlapColors.size()};
  const auto get_color = [&](uint8_t view_count) {
    return view_count == 0 ? kNoDataColor : ramp.GetColor(view_count);
  };
  return CreateMapLayer(TransformImage(view_counts, get_color), ramp);
}

// Shows true color if there is a blue band, and otherwise color infrared.
OrderedJson CreateBandCompositeLayer(const MultispectralDataset& dataset, const Path& raster_path) {
  const int last_band = static_cast<int>(dataset.bands.size()) - 1;
  const std::optional<int> blue = dataset.FindBand(400, 475, 500),
                           green = dataset.FindBand(510, 560, 600), red = dataset.FindRedBand();
  const auto band_indices =
      blue ? std::array{red, green, blue} : std::array{dataset.FindNirBand(), red, green};
  std::array<Image<uint8_t>, 3> channels;
  Image<float> reflectances;
  std::vector<std::string> band_names;
  for (int i = 0; i < 3; ++i) {
    const int band = band_indices[i].value_or(std::max(0, last_band - i));
    band_names.push_back(dataset.bands[band].name);
    reflectances = ReadFloatPreview(raster_path, kMapPreviewSizePx, band);
    channels[i] = ToBytes(ToneMapRadiance(
        TransformImage(reflectances, [](float value) { return std::max(0.0F, value); })));
  }
  ColorImage image(reflectances.width(), reflectances.height());
  for (size_t i = 0; i < image.size(); ++i) {
    image[i] = std::isnan(reflectances[i]) ? kNoDataColor
                                           : Color{channels[0][i], channels[1][i], channels[2][i]};
  }
  return {{"url", EncodeJpegDataUrl(image)}, {"band_names", band_names}};
}

OrderedJson CreateOrthoLayer(const RunContext& context, const Path& raster_path) {
  if (context.inputs.multispectral)
    return CreateBandCompositeLayer(context.inputs.multispectral->dataset, raster_path);
  // The padding byte holds the alpha channel.
  const auto fill_no_data = [](Color color) { return color.padding < 128 ? kNoDataColor : color; };
  return {{"url", EncodeJpegDataUrl(TransformImage(ReadColorPreview(raster_path, kMapPreviewSizePx),
                                                   fill_no_data))}};
}

// Returns a named point whose position is a fraction of the width and height of the maps.
OrderedJson CreateMapAnnotation(const RunContext& context, const std::string& name,
                                const Eigen::Vector3d& point_in_world) {
  const MapGrid& grid = context.map_statistics->coarse_grid;
  const OutputFrame& frame = context.georeference.frame;
  const Eigen::Vector2d cell = grid.MapPositionToCell(
      frame.map_frame->map_from_model(point_in_world - frame.origin).head<2>());
  return {{"name", name},
          {"x_fraction", RoundTo4Decimals(cell.x() / grid.width)},
          {"y_fraction", RoundTo4Decimals(cell.y() / grid.height)}};
}

// Measures in the model, since a map projection such as Web Mercator distorts distances.
double ComputeMapGroundWidthM(const RunContext& context) {
  const MapGrid& grid = context.map_statistics->coarse_grid;
  const auto get_point_in_model = [&](int column) {
    const Eigen::Vector2d position = grid.CellToMapPosition({column, grid.height / 2.0});
    return context.georeference.frame.map_frame->model_from_map({position.x(), position.y(), 0});
  };
  return (get_point_in_model(grid.width) - get_point_in_model(0)).norm() *
         *GetMetersPerModelUnit(context);
}

// Returns the direction of true north, clockwise from the top of the maps, or NaN for a site grid.
// It is far from the top in polar and south-oriented projections.
double ComputeNorthDirectionDeg(const RunContext& context) {
  constexpr double kLatitudeStep = 1e-4;
  if (context.georeference.crs->is_local) return NAN;
  const Crs crs = GetHorizontalCrs(*context.georeference.crs);
  const Crs geographic_crs = GetGeographicCrs(crs);
  const MapFrame& frame = *context.georeference.frame.map_frame;
  const MapGrid& grid = context.map_statistics->coarse_grid;
  const Eigen::Vector2d center = grid.CellToMapPosition({grid.width / 2.0, grid.height / 2.0});
  Eigen::Vector3d point = frame.MapToCrs({center.x(), center.y(), 0});
  ReprojectPoints(crs, geographic_crs, {&point, 1});
  point.y() += kLatitudeStep;
  ReprojectPoints(geographic_crs, crs, {&point, 1});
  const Eigen::Vector2d north = frame.CrsToMap(point).head<2>() - center;
  return RoundTo4Decimals(std::atan2(north.x(), north.y()) / kRadiansPerDegree);
}

}  // namespace

OrderedJson CreateMapPreviews(const RunContext& context) {
  if (!context.map_statistics) return nullptr;
  const Path& directory = context.output_directory.path();
  const MapGrid& grid = context.map_statistics->coarse_grid;
  const double width_m = ComputeMapGroundWidthM(context);
  OrderedJson previews = {{"width_m", width_m},
                          {"aspect_ratio", 1.0 * grid.width / grid.height},
                          {"north_deg", ComputeNorthDirectionDeg(context)}};
  previews["orthomosaic"] = CreateOrthoLayer(context, directory / kOrthomosaicName);
  const double raster_width = width_m / context.georeference.crs->meters_per_height_unit;
  previews["dsm"] = CreateShadedReliefLayer(directory / kDsmName, raster_width);
  previews["dtm"] = CreateShadedReliefLayer(directory / kDtmName, raster_width);
  previews["overlap"] = CreateOverlapLayer(context.map_statistics->overlap_counts);
  for (const std::string& name : context.summary.map_file_names) {
    if (name == kNdviName || name == kUncalibratedNdviName)
      previews["ndvi"] = CreateVegetationIndexLayer(directory / name, name == kNdviName);
    // The NDRE covers only a small part of the range from 0 to 1.
    if (name == kNdreName || name == kUncalibratedNdreName)
      previews["ndre"] = CreateVegetationIndexLayer(directory / name, /*has_fixed_range=*/false);
  }
  previews["cameras"] = OrderedJson::array();
  for (const auto& [image_id, image] : context.model.images) {
    previews["cameras"].push_back(
        CreateMapAnnotation(context, image.name, image.cam_from_world.Center()));
  }
  previews["markers"] = OrderedJson::array();
  const Georeference& georeference = context.georeference;
  for (size_t i = 0; i < georeference.triangulated_markers.size(); ++i) {
    if (const auto& position = georeference.triangulated_markers[i].position) {
      previews["markers"].push_back(
          CreateMapAnnotation(context, georeference.survey.markers[i].label, *position));
    }
  }
  return previews;
}

OrderedJson CreateOrthophotoPreview(const RunContext& context) {
  if (!std::ranges::contains(context.summary.map_file_names, kOrthophotoName)) return nullptr;
  const Path raster_path = context.output_directory.path() / kOrthophotoName;
  const MapGrid grid = ReadGeoTiffGrid(raster_path);
  const std::optional<double> meters_per_unit = GetMetersPerModelUnit(context);
  OrderedJson preview = CreateOrthoLayer(context, raster_path);
  // The lengths are in meters if the model has a scale, and otherwise in its own unit.
  preview["has_scale"] = meters_per_unit.has_value();
  preview["pixel_size"] = grid.cell_size.x() * meters_per_unit.value_or(1);
  preview["width_px"] = grid.width;
  preview["height_px"] = grid.height;
  return preview;
}

}  // namespace relievo

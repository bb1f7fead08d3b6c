#include "relievo/geo/orthomosaic.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "geo/raster/coverage.h"
#include "geo/raster/dsm_window.h"
#include "geo/raster/ortho_inpainting.h"
#include "geo/raster/ortho_layers.h"
#include "relievo/core/cancellation.h"
#include "relievo/core/resample.h"
#include "relievo/core/undistort.h"

namespace relievo {
namespace {

// Calls `visit(sample, index_in_tile, index_in_batch)` for each orthomosaic pixel of `batch`.
template <typename Visitor>
void ForEachSamplePixel(std::span<const OrthoSample> batch, const DsmWindow& window,
                        int pixels_per_cell, Visitor visit) {
  const size_t tile_width_px = size_t{1} * window.tile_box.sizes().x() * pixels_per_cell;
  size_t index_in_batch = 0;
  for (const OrthoSample& sample : batch) {
    const Eigen::Vector2i first_pixel =
        (Eigen::Vector2i(sample.x, sample.y) - window.tile_box.min()) * pixels_per_cell;
    for (int j = 0; j < pixels_per_cell; ++j) {
      for (int i = 0; i < pixels_per_cell; ++i)
        visit(sample, (first_pixel.y() + j) * tile_width_px + first_pixel.x() + i,
              index_in_batch++);
    }
  }
}

// Halves the resolution of `camera`, whose GSD is `gsd_m`, until it approximately matches that of
// the orthomosaic.
Camera DownsampleToOrthoResolution(Camera camera, double gsd_m, const MapPlan& plan) {
  for (; 1.7 * gsd_m < plan.ortho_grid().cell_size.x() && camera.width > 16; gsd_m *= 2)
    camera = ResizeCamera(camera, (camera.width + 1) / 2, (camera.height + 1) / 2);
  return camera;
}

// Returns the cells of `window` that have a positive weight in some bands but not in all.
std::vector<Eigen::Vector2i> FindCellsWithMissingBands(std::span<const GrayImage> band_weights,
                                                       const DsmWindow& window,
                                                       int pixels_per_cell) {
  std::vector<Eigen::Vector2i> cells;
  for (int y = 0; y < window.tile_box.sizes().y(); ++y) {
    for (int x = 0; x < window.tile_box.sizes().x(); ++x) {
      const size_t valid_band_count =
          std::ranges::count_if(band_weights, [&](const GrayImage& weights) {
            return weights(x * pixels_per_cell, y * pixels_per_cell) > 0;
          });
      if (valid_band_count > 0 && valid_band_count < band_weights.size())
        cells.emplace_back(window.tile_box.min() + Eigen::Vector2i(x, y));
    }
  }
  return cells;
}

}  // namespace

ColorImage ComputeOrthoTile(const MapSource& source, const MapPlan& plan, int tile_index,
                            const DsmTileReader& read_dsm_tile) {
  // A layer with fewer samples uses the cached undistorted view instead of decoding the original.
  constexpr size_t kMinSampleCountForOriginal = 3000;
  const int pixels_per_cell = plan.pixels_per_cell;
  const Eigen::AlignedBox2i tile_box = plan.GetTileBox(tile_index);
  ColorImage tile(tile_box.sizes().x() * pixels_per_cell, tile_box.sizes().y() * pixels_per_cell,
                  {});
  if (FindCoveredBounds(plan, tile_box).isEmpty()) return tile;
  const DsmWindow window(plan, tile_index, read_dsm_tile);
  const OrthoLayers layers = BuildOrthoLayers(source, plan, window);
  for (const auto& [view_index, layer] : layers.by_view_index) {
    ThrowIfCancelled();
    const bool should_use_undistorted = layer.samples.size() < kMinSampleCountForOriginal;
    const Camera original_camera = source.views.GetOriginalCamera(view_index);
    const Camera source_camera = should_use_undistorted
                                     ? ToCamera(source.views.GetViews()[view_index].camera)
                                     : original_camera;
    const double gsd_m = plan.gsd_m * GetIntrinsics(original_camera).focal_length_px.x() /
                         GetIntrinsics(source_camera).focal_length_px.x();
    const Camera camera = DownsampleToOrthoResolution(source_camera, gsd_m, plan);
    ColorImage image = should_use_undistorted ? source.views.ReadColorImage(view_index)
                                              : source.views.ReadOriginalImage(
                                                    view_index, camera.width, camera.height);
    if (image.width() > camera.width) image = ResizeByArea(image, camera.width, camera.height);
    const ColorVector gain = plan.exposure_gains[view_index];
    layer.ForEachProjectedBatch(
        pixels_per_cell, camera,
        should_use_undistorted ? std::nullopt : source.views.GetShutterMotion(view_index),
        [&](std::span<const OrthoSample> batch, std::vector<float>& xs, std::vector<float>& ys) {
          const std::vector<Color> colors = SampleBicubic(image, std::move(xs), std::move(ys));
          ForEachSamplePixel(
              batch, window, pixels_per_cell,
              [&](const OrthoSample& sample, size_t index_in_tile, size_t index_in_batch) {
                const ColorVector offset =
                    Eigen::Array<int8_t, 4, 1>(sample.color_offset.data()).cast<float>();
                const ColorVector corrected_color =
                    (ToColorVector(colors[index_in_batch]) * gain + offset).max(0).min(255);
                tile[index_in_tile] =
                    ToColor(ToColorVector(tile[index_in_tile]) + sample.weight * corrected_color);
              });
        });
  }
  InpaintOccludedCells(window, layers.occluded_cells, tile);
  return tile;
}

std::vector<GrayImage> ComputeBandTiles(const MapSource& source, const MapPlan& plan,
                                        int tile_index, const DsmTileReader& read_dsm_tile,
                                        size_t band_count, const BandReader& read_bands) {
  constexpr int kFallbackViewCount = 3;
  constexpr size_t kMinFallbackSampleCount = 50;  // Fewer samples do not justify reading a view.
  const DsmWindow window(plan, tile_index, read_dsm_tile);
  const int pixels_per_cell = plan.pixels_per_cell;
  std::vector<GrayImage> band_sums(band_count, {window.tile_box.sizes().x() * pixels_per_cell,
                                                window.tile_box.sizes().y() * pixels_per_cell, 0});
  std::vector<GrayImage> band_weights = band_sums;
  // A fallback layer contributes only to pixels that have no value yet.
  const auto accumulate_layer = [&](int view_index, const OrthoLayer& layer, bool is_fallback) {
    ThrowIfCancelled();
    std::vector<GrayImage> bands = read_bands(view_index);
    const Camera original_camera = source.views.GetOriginalCamera(view_index);
    const Camera camera = DownsampleToOrthoResolution(
        ResizeCamera(original_camera, bands[0].width(), bands[0].height()),
        plan.gsd_m * original_camera.width / bands[0].width(), plan);
    for (GrayImage& band : bands) {
      while (band.width() > camera.width) band = Downsample2x(band);
    }
    layer.ForEachProjectedBatch(
        pixels_per_cell, camera, source.views.GetShutterMotion(view_index),
        [&](std::span<const OrthoSample> batch, const std::vector<float>& xs,
            const std::vector<float>& ys) {
          std::vector<float> values(xs.size());
          for (size_t band_index = 0; band_index < band_count; ++band_index) {
            SampleBilinear(bands[band_index], xs, ys, values);
            ForEachSamplePixel(
                batch, window, pixels_per_cell,
                [&](const OrthoSample& sample, size_t index_in_tile, size_t index_in_batch) {
                  const float value = values[index_in_batch];
                  float& weight_sum = band_weights[band_index][index_in_tile];
                  if (std::isnan(value) || (is_fallback && weight_sum > 0)) return;
                  band_sums[band_index][index_in_tile] += sample.weight * value;
                  weight_sum += sample.weight;
                });
          }
        });
  };
  const OrthoLayers layers = BuildOrthoLayers(source, plan, window);
  for (const auto& [view_index, layer] : layers.by_view_index)
    accumulate_layer(view_index, layer, /*is_fallback=*/false);
  // A band may be missing from a view, or cover only part of it.
  for (int rank = 0; rank < kFallbackViewCount; ++rank) {
    const std::vector<Eigen::Vector2i> cells =
        FindCellsWithMissingBands(band_weights, window, pixels_per_cell);
    for (const auto& [view_index, layer] : BuildFallbackLayers(source, plan, window, cells, rank)) {
      if (layer.samples.size() >= kMinFallbackSampleCount)
        accumulate_layer(view_index, layer, /*is_fallback=*/true);
    }
  }
  for (size_t band_index = 0; band_index < band_count; ++band_index) {
    std::ranges::transform(band_sums[band_index], band_weights[band_index],
                           band_sums[band_index].begin(), std::divides());
    InpaintOccludedCells(window, layers.occluded_cells, band_sums[band_index]);
  }
  return band_sums;
}

}  // namespace relievo

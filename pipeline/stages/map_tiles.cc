#include "pipeline/stages/map_tiles.h"

#include <array>
#include <cstdint>
#include <utility>

#include "pipeline/stages/roi.h"
#include "pipeline/stages/run_context.h"
#include "relievo/align/spectral_index.h"
#include "relievo/geo/elevation.h"
#include "relievo/geo/orthomosaic.h"
#include "relievo/geo/raster_plane.h"

namespace relievo {
namespace {

// Reads the pixels in `bounds` of an image written by `WriteImage`, and leaves `reader` at the end
// of that image.
template <typename T>
Image<T> ReadImageWindow(BinaryReader& reader, const Eigen::AlignedBox2i& bounds) {
  const auto [width, height] = reader.Read<std::array<uint64_t, 2>>();
  Image<T> window(bounds.sizes().x(), bounds.sizes().y());
  size_t pixel_offset = 0;
  for (int y = 0; y < window.height(); ++y) {
    const size_t row_start = (bounds.min().y() + y) * width + bounds.min().x();
    reader.Skip(sizeof(T) * (row_start - pixel_offset));
    reader.ReadValues<T>({window.Row(y), window.Row(y + 1)});
    pixel_offset = row_start + window.width();
  }
  reader.Skip(sizeof(T) * (width * height - pixel_offset));
  return window;
}

// An orthophoto omits what is in front of the box of `--roi`. A DSM has the box's outline, but
// all heights.
ConvexRegion GetMapPointRegion(const RunContext& context, StageId stage) {
  return stage == StageId::kOrthophoto ? GetCloudRegion(context) : ConvexRegion();
}

MapSource CreateMapSource(const RunContext& context, StageId stage, const MapFrame& frame) {
  return {
      .views = *context.filtered_depth,
      .read_points = [&context, region = GetMapPointRegion(context, stage)](
                         int view_index) { return ReadCroppedChunk(context, region, view_index); },
      .origin = context.georeference.frame.origin,
      .frame = frame};
}

}  // namespace

MapTiles::MapTiles(const RunContext& context, StageId stage, const MapFrame& frame,
                   const MapOptions& options)
    : cache_(context.runner.cache()),
      bands_(context.bands ? &*context.bands : nullptr),
      source_(CreateMapSource(context, stage, frame)),
      plan_(ComputeMapPlan(source_, options, context.runner.progress())),
      key_(AddRegionToKey(CacheKey(stage, "maps", 9), GetMapPointRegion(context, stage))) {
  key_.Add(context.filtered_depth->GetCombinedKey());
  key_.AddValues({frame.map_from_model.coefficients.data(), 30});
  key_.AddValues({source_.origin.data(), 3});
  key_.AddValues({plan_.coarse_grid.origin.data(), 2}).Add(plan_.coarse_grid.cell_size.x());
  key_.Add(plan_.cells_per_coarse_cell).Add(plan_.pixels_per_cell);
  key_.AddOptions(MapStageOptions{.ground_filter = options.ground_filter});
  for (const PolygonRing& ring : plan_.boundary) key_.AddValues({ring[0].data(), 2 * ring.size()});
  for (int tile_index = 0; tile_index < plan_.tile_count(); ++tile_index) {
    dsm_keys_.push_back(CacheKey(stage, "dsm-tile", 1).Add(key_).Add(tile_index));
    ortho_keys_.push_back(CacheKey(stage, "ortho-tile", 1)
                              .Add(dsm_keys_.back())
                              .Add(bands_ == nullptr ? CacheKey() : bands_->key()));
  }
  if (bands_ != nullptr) key_.Add(bands_->key());
}

BatchStatus MapTiles::ComputeTiles(const TaskRunner& runner) const {
  const size_t tile_cell_count = size_t{1} * plan_.tile_size_cells * plan_.tile_size_cells;
  const size_t view_pixel_count = source_.views.max_pixel_count();
  const size_t band_count = bands_ == nullptr ? 0 : bands_->dataset().bands.size();
  // An orthomosaic tile depends on the neighboring DSM tiles, so every shard needs all of those.
  runner.Run({.label = "surface",
              .keys = dsm_keys_,
              .bytes_per_task = 56 * tile_cell_count + 40 * view_pixel_count,
              .run = [&](int tile_index, const Path& path) {
                WriteFile(path, [&](std::ostream& stream) {
                  WriteImage(stream, ComputeDsmTile(source_, plan_, tile_index));
                });
              }});
  const size_t bytes_per_cell =
      300 + 8 * band_count * plan_.pixels_per_cell * plan_.pixels_per_cell;
  return runner.RunShardable(
      {.label = "ortho",
       .keys = ortho_keys_,
       .bytes_per_task =
           bytes_per_cell * tile_cell_count + 30 * (1 + band_count) * view_pixel_count,
       .run = [&](int tile_index, const Path& path) { WriteOrthoEntry(tile_index, path); }});
}

void MapTiles::WriteOrthoEntry(int tile_index, const Path& path) const {
  const DsmTileReader read_dsm_tile = [&](int dsm_tile_index) {
    return ReadDsmTile(dsm_tile_index);
  };
  WriteFile(path, [&](std::ostream& stream) {
    WriteImage(stream, ComputeOrthoTile(source_, plan_, tile_index, read_dsm_tile));
    if (bands_ == nullptr) return;
    const BandReader read_bands = [&](int view_index) {
      return bands_->ReadReflectances(view_index);
    };
    for (const GrayImage& band : ComputeBandTiles(source_, plan_, tile_index, read_dsm_tile,
                                                  bands_->dataset().bands.size(), read_bands))
      WriteImage(stream, band);
  });
}

Image<float> MapTiles::ReadDsmTile(int tile_index) const {
  return BinaryReader(cache_.GetPath(dsm_keys_[tile_index])).ReadImage<float>();
}

Image<float> MapTiles::ReadDsmWindow(const TileWindow& window) const {
  BinaryReader reader(cache_.GetPath(dsm_keys_[window.tile_index]));
  return ReadImageWindow<float>(reader, window.bounds);
}

ColorImage MapTiles::ReadColorTile(int tile_index) const {
  return BinaryReader(cache_.GetPath(ortho_keys_[tile_index])).ReadImage<Color>();
}

ColorImage MapTiles::ReadColorWindow(const TileWindow& window) const {
  BinaryReader reader(cache_.GetPath(ortho_keys_[window.tile_index]));
  return ReadImageWindow<Color>(reader, window.bounds);
}

GrayImage MapTiles::ReadBandWindow(const TileWindow& window, int band_index) const {
  BinaryReader reader(cache_.GetPath(ortho_keys_[window.tile_index]));
  reader.SkipImage<Color>();
  for (int i = 0; i < band_index; ++i) reader.SkipImage<float>();
  return ReadImageWindow<float>(reader, window.bounds);
}

RasterLayout MapTiles::MakeOrthoLayout(const std::string& wkt, std::vector<BandLabel> bands) const {
  RasterLayout layout{.grid = ConvertGridToCrs(frame(), plan_.ortho_grid()),
                      .wkt = wkt,
                      .tile_size_px = plan_.tile_size_cells * plan_.pixels_per_cell,
                      .bands = std::move(bands)};
  if (layout.bands.empty()) return layout;
  layout.metadata[kReflectanceMetadataKey] = ToString(bands_->dataset().GetReflectanceSource());
  layout.metadata[kBandScaleMetadataKey] = GetBandScaleName(bands_->dataset().HasCommonScale());
  return layout;
}

void MapTiles::WriteColorOrtho(const Path& path, const std::string& wkt) const {
  WriteColorGeoTiff(path, MakeOrthoLayout(wkt, {}),
                    [&](const TileWindow& window) { return ReadColorWindow(window); });
}

void MapTiles::WriteOrtho(const Path& path, const std::string& wkt) const {
  if (bands_ == nullptr) return WriteColorOrtho(path, wkt);
  WriteFloatGeoTiff(
      path, MakeOrthoLayout(wkt, bands_->dataset().bands),
      [&](const TileWindow& window, int band_index) { return ReadBandWindow(window, band_index); });
}

void MapTiles::WriteNormalizedDifference(const Path& path, const std::string& wkt,
                                         const std::string& index_name, int band_index) const {
  WriteFloatGeoTiff(path, MakeOrthoLayout(wkt, {{index_name}}),
                    [&](const TileWindow& window, int /*output_band_index*/) {
                      return ComputeNormalizedDifference(
                          ReadBandWindow(window, *bands_->dataset().FindNirBand()),
                          ReadBandWindow(window, band_index));
                    });
}

}  // namespace relievo

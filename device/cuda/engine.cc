#include "device/cuda/engine.h"

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "device/src/gpu_error.h"

namespace relievo {
namespace {

// The offset of each tile in the cost volumes, and the division of the image into strips.
class VolumeLayout {
 public:
  VolumeLayout(const GpuSearchRanges& search_ranges, size_t max_cell_count, int volume_count)
      : search_ranges_(search_ranges), row_first_chunks_(search_ranges.tiles.height() + 1) {
    const int column_count = search_ranges.tiles.width();
    const int row_count = search_ranges.tiles.height();
    // Downloading the label counts would stall the GPU. If memory allows, every tile is instead
    // allocated for the maximum label count; memory that is never accessed costs no time.
    const size_t chunks_per_row =
        size_t{1} * column_count * PadLabelCount(search_ranges.max_label_count) / 16;
    const size_t cell_count = row_count * chunks_per_row * TileDescriptor::kChunkBytes;
    if (cell_count <= max_cell_count &&
        cell_count * volume_count <= Stream::GetCurrent().memory_budget_bytes() / 16) {
      for (int row = 0; row <= row_count; ++row) row_first_chunks_[row] = row * chunks_per_row;
      strips_ = {{0, row_count, 0, row_count - 1}};
      return;
    }
    Image<TileDescriptor> tiles = Gpu::ToHost(search_ranges.tiles);
    for (int row = 0; row < row_count; ++row) {
      uint32_t next_chunk = row_first_chunks_[row];
      for (TileDescriptor& tile : std::span(tiles.Row(row), column_count)) {
        tile.first_chunk =
            std::exchange(next_chunk, next_chunk + PadLabelCount(tile.label_count) / 16);
      }
      row_first_chunks_[row + 1] = next_chunk;
    }
    packed_tiles_ = Gpu::FromHost(tiles);
    strips_ = SplitIntoStrips(row_count, column_count, max_cell_count,
                              [&](int tile_index) { return tiles[tile_index].label_count; });
  }

  const std::vector<TileStrip>& strips() const { return strips_; }

  // Returns the size of one volume of `strip`, in chunks.
  int CountChunks(TileStrip strip) const {
    return static_cast<int>(row_first_chunks_[strip.last_path_row + 1] -
                            row_first_chunks_[strip.first_path_row]);
  }

  StripVolumes GetStripVolumes(TileStrip strip, uint8_t* buffer) const {
    return {(packed_tiles_.width() > 0 ? packed_tiles_ : search_ranges_.tiles).pixels().data,
            search_ranges_.labels.pixels().data,
            search_ranges_.tiles.width(),
            strip,
            row_first_chunks_[strip.first_path_row],
            buffer,
            CountChunks(strip) * TileDescriptor::kChunkBytes};
  }

 private:
  const GpuSearchRanges& search_ranges_;
  std::vector<uint32_t> row_first_chunks_;
  Image<TileDescriptor, Gpu> packed_tiles_;  // Empty if the offsets in `search_ranges_` are used.
  std::vector<TileStrip> strips_;
};

}  // namespace

GpuSearchRanges SelectSearchRanges(const GpuCostSource& cost_source, LabelRange range,
                                   const BasicLabelMap<Gpu>* coarse, int min_confidence) {
  const int max_label_count = coarse != nullptr ? kMaxGpuLabelCount : kMaxTileLabels;
  if (range.count() < 1 || range.count() > max_label_count) {
    throw GpuError("the GPU searches 1 to {} labels, but the range has {}", max_label_count,
                   range.count());
  }
  return LaunchSearchRangeKernel(CountTiles(cost_source.GetGuideImage().width()),
                                 CountTiles(cost_source.GetGuideImage().height()),
                                 {ConstLabelMapView(coarse), range, min_confidence});
}

BasicLabelMap<Gpu> MatchLevel(const GpuCostSource& cost_source,
                              const GpuSearchRanges& search_ranges, const EngineOptions& options,
                              const BasicMatchingPriors<Gpu>& priors) {
  CheckEngineOptions(options);
  if (priors.orientation != nullptr && priors.orientation->surfaces.size() > kMaxGpuPriorSurfaces) {
    throw GpuError("the GPU supports at most {} prior surfaces, but {} were given",
                   kMaxGpuPriorSurfaces, priors.orientation->surfaces.size());
  }
  const int volume_count = 1 + (options.method == MatchingMethod::kBlock ? 0 : options.path_count);
  // On a GPU with little memory, smaller strips leave over half of the budget for the images.
  const size_t max_cell_count =
      std::min(options.max_cell_count, Stream::GetCurrent().memory_budget_bytes() / 24);
  const VolumeLayout layout(search_ranges, max_cell_count, volume_count);
  int max_chunk_count = 0;
  for (const TileStrip strip : layout.strips())
    max_chunk_count = std::max(max_chunk_count, layout.CountChunks(strip));
  Image<uint8_t, Gpu> buffer(TileDescriptor::kChunkBytes, max_chunk_count * volume_count);

  const int width = cost_source.GetGuideImage().width();
  const int height = cost_source.GetGuideImage().height();
  BasicLabelMap<Gpu> label_map{{width, height}, {width, height}, {width, height}};
  for (const TileStrip strip : layout.strips()) {
    const StripVolumes volumes = layout.GetStripVolumes(strip, buffer.pixels().data);
    cost_source.ComputeCosts(volumes, search_ranges.max_label_count);
    if (options.method != MatchingMethod::kBlock)
      AggregatePaths(cost_source, volumes, options, priors);
    if (priors.right_view != nullptr) Stream::GetCurrent().OrderNextLaunchAfterPreviousTasks();
    SelectLabels(cost_source, volumes, options, priors, label_map);
  }
  return label_map;
}

}  // namespace relievo

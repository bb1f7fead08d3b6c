#pragma once

#include "relievo/stereo/cost_source.h"
#include "stereo/internal/engine_common.h"

namespace relievo {

// Locates a tile in a GPU cost volume. A volume is ordered by tile, then pixel, then label, with
// `PadLabelCount(label_count)` bytes per pixel. Padding bytes are 255.
struct alignas(8) TileDescriptor {
  static constexpr int kLabelCapacity = kMaxTileLabels + 1;  // The stride of the label lists.
  // The allocation unit of a volume: 16 labels of one tile.
  static constexpr size_t kChunkBytes = size_t{16} * kTileSize * kTileSize;

  int label_count;
  uint32_t first_chunk;
};

// A view of one strip's matching cost volume, followed in memory by one cost volume per path.
struct StripVolumes {
  const TileDescriptor* tiles;  // All tiles of the image, in row-major order.
  const int* labels;
  int column_count;
  TileStrip strip;
  uint32_t first_chunk;  // The chunk index that corresponds to `costs`.
  uint8_t* costs;
  size_t volume_bytes;

  constexpr int row_count() const { return strip.last_path_row - strip.first_path_row + 1; }
  constexpr TileDescriptor GetTile(int column, int row) const {
    return tiles[row * column_count + column];
  }
  constexpr const int* GetLabels(int column, int row) const {
    return labels + ptrdiff_t{row * column_count + column} * TileDescriptor::kLabelCapacity;
  }
  // Returns the matching costs of pixel (`x`, `y`), relative to the top-left corner of `tile`.
  constexpr uint8_t* GetCosts(TileDescriptor tile, int x, int y) const {
    return costs + (tile.first_chunk - first_chunk) * TileDescriptor::kChunkBytes +
           (y * kTileSize + x) * PadLabelCount(tile.label_count);
  }
  // Returns the byte offset from a matching cost to the same cell in the volume of `path_index`.
  constexpr size_t GetPathOffset(int path_index) const { return (1 + path_index) * volume_bytes; }
};

}  // namespace relievo

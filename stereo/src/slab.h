#pragma once

#include <hwy/aligned_allocator.h>

#include <new>
#include <span>
#include <utility>
#include <vector>

#include "relievo/stereo/search_ranges.h"

namespace relievo {

// Uninitialized bytes, aligned to a cache line.
class AlignedBuffer {
 public:
  // Returns at least `size_bytes` bytes. Discards the contents if the buffer has to grow.
  uint8_t* Reserve(size_t size_bytes) {
    if (size_bytes > capacity_bytes_) {
      bytes_ = hwy::AllocateAligned<uint8_t>(size_bytes);
      if (!bytes_) throw std::bad_alloc();
      capacity_bytes_ = size_bytes;
    }
    return data();
  }
  uint8_t* data() const { return bytes_.get(); }

 private:
  hwy::AlignedFreeUniquePtr<uint8_t[]> bytes_;
  size_t capacity_bytes_ = 0;
};

// Rounds `row_bytes` up to an odd number of cache lines, so that the rows of a tile map to
// different cache sets.
inline ptrdiff_t ComputePaddedStride(ptrdiff_t row_bytes) {
  return (row_bytes + 63) / 64 * 64 | 64;
}

// The memory layout of a slab: the part of a cost volume that covers one row of tiles. Each pixel
// row stores the tiles consecutively. A tile has one slice of `kTileSize` bytes per label, then one
// slice for the minimum path cost over its labels.
struct SlabLayout {
  // Consecutive labels.
  struct LabelInterval {
    int first;  // Relative to `TileSearchRanges::range.first`.
    int count;
  };
  struct Tile {
    int x;
    ptrdiff_t offset;  // In bytes from the start of a pixel row.
    std::span<const int> labels;
    std::vector<LabelInterval> intervals;

    int label_count() const { return static_cast<int>(labels.size()); }
  };

  SlabLayout(const TileSearchRanges& search_ranges, int tile_row) : y(tile_row * kTileSize) {
    for (int column = 0; column < search_ranges.column_count; ++column) {
      Tile tile{column * kTileSize, row_stride, search_ranges.GetLabels(column, tile_row)};
      for (const int label : tile.labels) {
        const int index = label - search_ranges.range.first;
        if (tile.intervals.empty() ||
            tile.intervals.back().first + tile.intervals.back().count != index) {
          tile.intervals.push_back({index, 0});
        }
        ++tile.intervals.back().count;
      }
      if (tile.labels.empty()) continue;
      row_stride += (tile.label_count() + 1) * kTileSize;
      tiles.push_back(std::move(tile));
    }
    row_stride = ComputePaddedStride(row_stride);
  }

  size_t size_bytes() const { return row_stride * kTileSize; }

  int y;
  ptrdiff_t row_stride = 0;
  std::vector<Tile> tiles;  // Excludes tiles without labels.
};

}  // namespace relievo

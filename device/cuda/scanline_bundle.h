#pragma once

#include <algorithm>

#include "device/cuda/launch.h"
#include "device/cuda/volume.h"

namespace relievo {

// The four adjacent SGM scanlines that one warp aggregates, with eight lanes across the labels of
// each. All four cross the same tiles. Internal coordinates are mirrored so that they increase
// along the path direction.
class ScanlineBundle {
 public:
  static constexpr int kScanlineCount = 4;
  static constexpr int kLanesPerScanline = kWarpSize / kScanlineCount;
  static constexpr int kBundlesPerTile = kTileSize / kScanlineCount;

  // A diagonal through the tile corners and its adjacent diagonals cross different tiles, so it is
  // a separate bundle. A bundle with fewer than four scanlines duplicates its last one.
  static constexpr int GetMaxBundleCount(const StripVolumes& volumes, bool has_diagonals) {
    return has_diagonals ? (volumes.column_count + volumes.row_count()) * (kBundlesPerTile + 1)
                         : std::max(volumes.column_count, volumes.row_count()) * kBundlesPerTile;
  }

  __device__ ScanlineBundle(const StripVolumes& volumes, PathDirection direction, int bundle_index,
                            int scanline_index)
      : direction_(direction),
        column_count_(volumes.column_count),
        row_count_(volumes.row_count()),
        first_row_(volumes.strip.first_path_row) {
    const bool is_diagonal = direction.dx != 0 && direction.dy != 0;
    const int bundles_per_tile = is_diagonal ? kBundlesPerTile + 1 : kBundlesPerTile;
    const int tile_index = bundle_index / bundles_per_tile;
    const int index_in_tile = bundle_index % bundles_per_tile;
    const int offset_px =
        !is_diagonal ? index_in_tile * kScanlineCount + scanline_index
        : index_in_tile == kBundlesPerTile
            ? 0
            : min(1 + index_in_tile * kScanlineCount + scanline_index, kTileSize - 1);
    if (direction.dy != 0 && (!is_diagonal || tile_index < column_count_)) {
      column_ = tile_index;
      x_ = offset_px;
    } else {
      row_ = is_diagonal ? tile_index - column_count_ : tile_index;
      y_ = offset_px;
      // The diagonal from the image corner is already among those that start on the top edge.
      if (is_diagonal && row_ == 0 && offset_px == 0) row_ = row_count_;
    }
  }

  __device__ bool is_finished() const { return column_ >= column_count_ || row_ >= row_count_; }
  __device__ PathDirection direction() const { return direction_; }

  // The current tile, and the pixel of that tile at which this lane's scanline enters it.
  __device__ int tile_column() const {
    return direction_.dx < 0 ? column_count_ - 1 - column_ : column_;
  }
  __device__ int tile_row() const {
    return first_row_ + (direction_.dy < 0 ? row_count_ - 1 - row_ : row_);
  }
  __device__ int entry_x() const { return direction_.dx < 0 ? kTileSize - 1 - x_ : x_; }
  __device__ int entry_y() const { return direction_.dy < 0 ? kTileSize - 1 - y_ : y_; }

  // The length of this lane's scanline within the current tile.
  __device__ int length_px() const {
    return kTileSize - max(direction_.dx != 0 ? x_ : 0, direction_.dy != 0 ? y_ : 0);
  }

  // Returns this bundle advanced to the next tile on its path.
  __device__ ScanlineBundle GetBundleAtNextTile() const {
    ScanlineBundle next = *this;
    const int exit_x = x_ + (direction_.dx != 0 ? length_px() : 0);
    const int exit_y = y_ + (direction_.dy != 0 ? length_px() : 0);
    next.column_ += exit_x == kTileSize ? 1 : 0;
    next.row_ += exit_y == kTileSize ? 1 : 0;
    next.x_ = exit_x & (kTileSize - 1);
    next.y_ = exit_y & (kTileSize - 1);
    return next;
  }

 private:
  PathDirection direction_;
  int column_count_, row_count_, first_row_;  // In tiles.
  int column_ = 0, row_ = 0, x_ = 0, y_ = 0;  // The tile and the entry pixel, mirrored.
};

}  // namespace relievo

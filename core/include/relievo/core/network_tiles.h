#pragma once

#include <algorithm>
#include <vector>

#include "relievo/core/image_size.h"
#include "relievo/core/inference.h"

// Divides an image into overlapping tiles, to bound the memory of a fully convolutional network.
namespace relievo {

constexpr int RoundUpToMultiple(int value, int multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

// All members are multiples of `kNetworkAlignmentPx`. A margin is the context that a pixel needs.
struct TileAxisLimits {
  int max_size_px;
  int leading_margin_px;
  int trailing_margin_px;
};

struct TileLimits {
  TileAxisLimits x;
  TileAxisLimits y;
};

// The network reads `size` pixels from `offset`, which may extend beyond the image. Its result is
// used in [`begin`, `end`).
struct TileInterval {
  int offset;
  int size;
  int begin;
  int end;
};

struct NetworkTile {
  TileInterval x;
  TileInterval y;
};

// The intervals have equal sizes, so that a network is compiled once, and aligned offsets, so that
// its strided layers sample the same pixels in each.
inline std::vector<TileInterval> SplitTileAxis(int length_px, TileAxisLimits limits) {
  const int padded_length_px = RoundUpToMultiple(length_px, kNetworkAlignmentPx);
  if (padded_length_px <= limits.max_size_px) return {{0, padded_length_px, 0, length_px}};
  const int overlap_px = limits.leading_margin_px + limits.trailing_margin_px;
  const int covered_px = padded_length_px - overlap_px;
  const int count = 1 + (covered_px - 1) / (limits.max_size_px - overlap_px);
  const int stride_px = RoundUpToMultiple(1 + (covered_px - 1) / count, kNetworkAlignmentPx);
  const int size_px = stride_px + overlap_px;
  std::vector<TileInterval> intervals(count);
  for (int i = 0; i < count; ++i) {
    intervals[i] = {std::min(i * stride_px, padded_length_px - size_px), size_px,
                    i == 0 ? 0 : intervals[i - 1].end,
                    i == count - 1 ? length_px : (i + 1) * stride_px + limits.leading_margin_px};
  }
  return intervals;
}

inline std::vector<NetworkTile> SplitIntoNetworkTiles(ImageSize size, TileLimits limits) {
  std::vector<NetworkTile> tiles;
  for (const TileInterval& y : SplitTileAxis(size.height, limits.y)) {
    for (const TileInterval& x : SplitTileAxis(size.width, limits.x)) tiles.push_back({x, y});
  }
  return tiles;
}

// Returns `convert(pixel)` for the pixels that `tile` reads, in `image` shifted to the right by
// `shift_px`. Border pixels are replicated.
template <typename T, typename Convert = std::identity>
Image<float> CropNetworkTile(const Image<T>& image, const NetworkTile& tile, int shift_px = 0,
                             Convert convert = {}) {
  Image<float> crop(tile.x.size, tile.y.size);
  const int offset_x = tile.x.offset - shift_px;
  const int begin_x = std::clamp(-offset_x, 0, crop.width());
  const int end_x = std::clamp(image.width() - offset_x, 0, crop.width());
  for (int y = 0; y < crop.height(); ++y) {
    const T* row = &image.AtClamped(0, tile.y.offset + y);
    float* output = crop.Row(y);
    std::fill(output, output + begin_x, convert(row[0]));
    for (int x = begin_x; x < end_x; ++x) output[x] = convert(row[offset_x + x]);
    std::fill(output + end_x, output + crop.width(), convert(row[image.width() - 1]));
  }
  return crop;
}

// Writes `convert(value)` to `image`, for the used part of the network's `output` on `tile`.
template <typename T, typename Convert>
void PasteNetworkTile(const Image<float>& output, const NetworkTile& tile, Convert convert,
                      Image<T>& image) {
  for (int y = tile.y.begin; y < tile.y.end; ++y) {
    const float* row = &output(tile.x.begin - tile.x.offset, y - tile.y.offset);
    std::transform(row, row + (tile.x.end - tile.x.begin), &image(tile.x.begin, y), convert);
  }
}

}  // namespace relievo

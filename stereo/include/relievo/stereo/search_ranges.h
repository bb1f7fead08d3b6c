#pragma once

#include <vector>

#include "relievo/stereo/cost_source.h"
#include "relievo/stereo/label_map.h"

namespace relievo {

// An index into a tile's labels is one byte, and the value 255 is reserved for "no label".
inline constexpr int kMaxTileLabels = 255;

// The labels that each tile searches, in ascending order. They need not be consecutive: a tile on a
// depth discontinuity searches around both surfaces and skips the labels between them.
struct TileSearchRanges {
  int column_count = 0;
  int row_count = 0;
  LabelRange range;                      // Contains the labels of every tile.
  std::vector<std::vector<int>> labels;  // One list per tile, in row-major order.

  const std::vector<int>& GetLabels(int column, int row) const {
    return labels[row * column_count + column];
  }
};

// Assigns all of `range` to every tile, as in classic SGM. Throws unless `range` has 1 to
// `kMaxTileLabels` labels.
TileSearchRanges MakeFullSearchRanges(int width, int height, LabelRange range);

// Computes search ranges for the pyramid level one finer than `coarse`. A tile covers the best and
// second-best labels in and around it, with a wider margin where the confidence is low. Pixels
// below `min_confidence` are ignored. Every gap in a tile's labels is at least 2 labels wide.
TileSearchRanges ComputeSearchRanges(const LabelMap& coarse, int width, int height,
                                     LabelRange range, int min_confidence);

}  // namespace relievo

#pragma once

#include <functional>
#include <vector>

#include "relievo/stereo/engine.h"

// Definitions that the CPU and GPU backends share, so that `MatchLevel` gives identical results.

namespace relievo {

struct PathDirection {
  int dx;
  int dy;
};

// `octant` counts multiples of 45 degrees from +x toward +y. 4-path SGM uses the even octants.
constexpr PathDirection GetPathDirection(int octant) {
  const auto get_sine_sign = [](int angle) { return angle % 4 == 0 ? 0 : angle % 8 < 4 ? 1 : -1; };
  return {get_sine_sign(octant + 2), get_sine_sign(octant)};
}

// Throws if the path count or a penalty is invalid.
void CheckEngineOptions(const EngineOptions& options);

PenaltyTable MakePenaltyTable(const SgmPenalties& penalties);

// Returns the bytes per pixel of a GPU cost volume: `label_count` padded to whole vector loads.
constexpr int PadLabelCount(int label_count) {
  return label_count <= 128 ? (label_count + 15) / 16 * 16 : (label_count + 31) / 32 * 32;
}

// A range of tile rows. Labels are selected in [`begin_row`, `end_row`), from paths aggregated over
// [`first_path_row`, `last_path_row`].
struct TileStrip {
  int begin_row;
  int end_row;
  int first_path_row;
  int last_path_row;
};

// Splits a tile grid into strips of at most `max_cell_count` cost cells, excluding the overlap, and
// at least 1 row. `get_label_count` takes a row-major tile index.
std::vector<TileStrip> SplitIntoStrips(int row_count, int column_count, size_t max_cell_count,
                                       const std::function<int(int tile_index)>& get_label_count);

}  // namespace relievo

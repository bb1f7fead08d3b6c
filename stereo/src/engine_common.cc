#include "stereo/internal/engine_common.h"

#include <algorithm>

#include "relievo/core/error.h"

namespace relievo {

void CheckEngineOptions(const EngineOptions& options) {
  if (options.path_count != 8 && (options.path_count != 4 || UsesClassifier(options.method))) {
    throw Error("invalid path count {}: a classifier needs 8 paths, and SGM needs 4 or 8",
                options.path_count);
  }
  const SgmPenalties& penalties = options.penalties;
  for (const int penalty : {penalties.p1, penalties.p2, penalties.p2_at_edge}) {
    if (penalty < 0 || penalty > 255 - kMaxCost) {
      throw Error("invalid SGM penalty {}: P1 and P2 must be from 0 to {}", penalty,
                  255 - kMaxCost);
    }
  }
}

PenaltyTable MakePenaltyTable(const SgmPenalties& penalties) {
  PenaltyTable table{.p1 = penalties.p1};
  for (int i = 0; i < PenaltyTable::kP2Count; ++i) {
    table.p2[i] = static_cast<uint8_t>(penalties.ComputeP2(2 * i));
  }
  return table;
}

std::vector<TileStrip> SplitIntoStrips(int row_count, int column_count, size_t max_cell_count,
                                       const std::function<int(int tile_index)>& get_label_count) {
  constexpr int kOverlapRowCount = 2;
  const auto count_row_cells = [&](int row) {
    size_t label_count = 0;
    for (int i = 0; i < column_count; ++i)
      label_count += PadLabelCount(get_label_count(row * column_count + i));
    return label_count * kTileSize * kTileSize;
  };
  std::vector<TileStrip> strips;
  for (int begin_row = 0, end_row = 0; begin_row < row_count; begin_row = end_row) {
    size_t cell_count = count_row_cells(end_row++);
    while (end_row < row_count && (cell_count += count_row_cells(end_row)) <= max_cell_count)
      ++end_row;
    strips.push_back({begin_row, end_row, std::max(0, begin_row - kOverlapRowCount),
                      std::min(row_count, end_row + kOverlapRowCount) - 1});
  }
  return strips;
}

}  // namespace relievo

#pragma once

#include <array>

#include "relievo/stereo/engine.h"
#include "stereo/internal/engine_common.h"
#include "stereo/src/slab.h"

// SGM path aggregation on the CPU, one slab (row of tiles) at a time.

namespace relievo {

// The parameters that all paths of one pyramid level share.
struct AggregationParameters {
  AggregationParameters(const CostSource& cost_source, const TileSearchRanges& search_ranges,
                        const PenaltyTable& penalty_table,
                        const OrientationPrior* orientation_prior);

  const uint8_t* guide;
  ptrdiff_t guide_stride;
  const OrientationPrior* prior;  // Null if there is no prior surface.
  int padded_width;               // A multiple of `kTileSize`.
  int label_count;
  PenaltyTable penalties;
};

// A path's costs in its last pixel row of the previous slab.
struct PathCheckpoint {
  const SlabLayout* layout = nullptr;  // Null where the path starts.
  const uint8_t* path_costs = nullptr;
};

// Per-thread scratch memory.
struct AggregationScratch {
  explicit AggregationScratch(const AggregationParameters& parameters);

  // The path costs of the previous and the current pixel row. Each label has an image-wide line, so
  // that a step in any direction and into any tile is a shifted load. Between calls, every byte is
  // 255, which means "not searched".
  ptrdiff_t state_stride;
  std::array<AlignedBuffer, 2> row_states;
  // The path costs of the previous and the current pixel column of a slab, for horizontal paths.
  std::array<AlignedBuffer, 2> column_states;
  AlignedBuffer transposed_costs, transposed_path_costs, transitions, transposed_transitions;
};

// Aggregates a vertical or diagonal path through a slab, starting from `checkpoint`. Rows of
// `path_costs` are `path_stride` bytes apart; a stride of 0 stores only the last row, which is the
// next slab's checkpoint.
void AggregateVerticalPath(const AggregationParameters& parameters, PathDirection direction,
                           const SlabLayout& layout, const uint8_t* costs,
                           PathCheckpoint checkpoint, AggregationScratch& scratch,
                           uint8_t* path_costs, ptrdiff_t path_stride);

// Aggregates both horizontal paths through a slab.
void AggregateHorizontalPaths(const AggregationParameters& parameters, const SlabLayout& layout,
                              const uint8_t* costs, AggregationScratch& scratch,
                              uint8_t* rightward_costs, uint8_t* leftward_costs);

}  // namespace relievo

#include "stereo/src/aggregation.h"

#include <cstring>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stereo/src/aggregation.cc"
#include <hwy/foreach_target.h>

#include "stereo/internal/orientation_prior-inl.h"
#include "stereo/src/transpose-inl.h"

HWY_BEFORE_NAMESPACE();
namespace relievo::HWY_NAMESPACE {

using Tile = SlabLayout::Tile;

constexpr int kUnsearchedCost = 255;
// The lines of a state buffer are: the minimum cost, 2 guard lines, the labels, 2 guard lines.
constexpr int kFirstLabelLine = 3;

// A transition buffer describes the step into one pixel row of a tile: a slice of P2 penalties,
// then slices of the prior's label shift plus 1. Returns the number of shift slices: 1 for all
// labels with a 2D prior, 1 per label with a 3D prior.
HWY_INLINE int CountShiftSlices(const AggregationParameters& parameters, const Tile& tile) {
  if (parameters.prior == nullptr) return 0;
  return parameters.prior->surfaces.size() == 1 ? 1 : tile.label_count();
}

HWY_INLINE void ComputeTransitions(const AggregationParameters& parameters, PathDirection direction,
                                   const Tile& tile, int y, uint8_t* transitions) {
  const uint8_t* current_pixels = parameters.guide + y * parameters.guide_stride + tile.x;
  const uint8_t* previous_pixels =
      current_pixels - direction.dy * parameters.guide_stride - direction.dx;
  for (int x = 0; x < kTileSize; x += kByteLanes) {
    StoreBytes(LookUpByIntensityDiff(parameters.penalties.p2.data(), LoadBytes(current_pixels + x),
                                     LoadBytes(previous_pixels + x)),
               transitions + x);
  }
  for (int slice = 0; slice < CountShiftSlices(parameters, tile); ++slice) {
    for (int x = 0; x < kTileSize; x += kWordLanes) {
      const Words shift = ComputePriorShift(parameters.prior->surfaces, direction, tile.x + x, y,
                                            tile.labels[slice]);
      StoreWords(shift + SplatWord(1), transitions + (slice + 1) * kTileSize + x);
    }
  }
}

// Evaluates the SGM recurrence for one vector of pixels and all labels of `tile`. Writes the result
// to `current_state` and, if `kShouldStorePath`, to `path_costs`.
template <bool kHasPrior, bool kShouldStorePath>
HWY_INLINE void AggregateVector(const AggregationParameters& parameters, const Tile& tile,
                                const uint8_t* transitions, const uint8_t* HWY_RESTRICT costs,
                                const uint8_t* HWY_RESTRICT previous_state,
                                uint8_t* HWY_RESTRICT current_state, ptrdiff_t state_stride,
                                uint8_t* HWY_RESTRICT path_costs) {
  const Bytes p1 = SplatByte(parameters.penalties.p1);
  const Bytes previous_min = LoadBytes(previous_state);
  const Bytes p2_term = hn::SaturatedAdd(previous_min, LoadBytes(transitions));
  const uint8_t* biased_shifts = transitions + kTileSize;
  const ptrdiff_t shift_stride =
      kHasPrior && CountShiftSlices(parameters, tile) > 1 ? kTileSize : 0;
  Bytes current_min = SplatByte(kUnsearchedCost);
  for (const SlabLayout::LabelInterval interval : tile.intervals) {
    uint8_t* output = current_state + (kFirstLabelLine + interval.first) * state_stride;
    const uint8_t* input =
        previous_state + (kFirstLabelLine + interval.first - (kHasPrior ? 2 : 1)) * state_stride;
    Bytes lower_cost = LoadBytes(input);
    Bytes center_cost = LoadBytes(input += state_stride);
    // Returns min(L(d), L(d +- 1) + P1) at the previous pixel, for the next label d.
    const auto compute_next_p1_term = [&]() HWY_ATTR {
      const Bytes upper_cost = LoadBytes(input += state_stride);
      const Bytes p1_term =
          hn::Min(center_cost, hn::SaturatedAdd(hn::Min(lower_cost, upper_cost), p1));
      lower_cost = std::exchange(center_cost, upper_cost);
      return p1_term;
    };
    Bytes lower_term = kHasPrior ? compute_next_p1_term() : center_cost;
    Bytes center_term = kHasPrior ? compute_next_p1_term() : center_cost;
    for (int i = 0; i < interval.count; ++i) {
      Bytes p1_term = compute_next_p1_term();
      if constexpr (kHasPrior) {
        const Bytes biased_shift = LoadBytes(biased_shifts);
        const Bytes upper_term = p1_term;
        p1_term =
            hn::IfThenElse(biased_shift == SplatByte(2), lower_term,
                           hn::IfThenElse(biased_shift == SplatByte(0), upper_term, center_term));
        lower_term = std::exchange(center_term, upper_term);
        biased_shifts += shift_stride;
      }
      const Bytes path_cost = hn::Min(p1_term, p2_term) - previous_min + LoadBytes(costs);
      current_min = hn::Min(current_min, path_cost);
      StoreBytes(path_cost, output);
      if constexpr (kShouldStorePath) StoreBytes(path_cost, path_costs);
      output += state_stride;
      costs += kTileSize;
      path_costs += kTileSize;
    }
  }
  StoreBytes(current_min, current_state);
  if constexpr (kShouldStorePath) StoreBytes(current_min, path_costs);
}

template <bool kShouldStorePath = true>
HWY_INLINE void AggregateTileRow(const AggregationParameters& parameters, const Tile& tile,
                                 const uint8_t* transitions, const uint8_t* costs,
                                 const uint8_t* previous_state, uint8_t* current_state,
                                 ptrdiff_t state_stride, uint8_t* path_costs) {
  for (int x = 0; x < kTileSize; x += kByteLanes) {
    if (parameters.prior != nullptr) {
      AggregateVector<true, kShouldStorePath>(parameters, tile, transitions + x, costs + x,
                                              previous_state + x, current_state + x, state_stride,
                                              path_costs + x);
    } else {
      AggregateVector<false, kShouldStorePath>(parameters, tile, transitions + x, costs + x,
                                               previous_state + x, current_state + x, state_stride,
                                               path_costs + x);
    }
  }
}

// Copies one pixel row of a tile's `path_costs` into `state`. If `path_costs` is null, resets those
// entries to `kUnsearchedCost`.
HWY_INLINE void SetTileState(const Tile& tile, const uint8_t* path_costs, uint8_t* state,
                             ptrdiff_t state_stride) {
  const auto set_line = [&](ptrdiff_t line) HWY_ATTR {
    for (int x = 0; x < kTileSize; x += kByteLanes) {
      StoreBytes(path_costs ? LoadBytes(path_costs + x) : SplatByte(kUnsearchedCost),
                 state + line * state_stride + x);
    }
    if (path_costs) path_costs += kTileSize;
  };
  for (const SlabLayout::LabelInterval interval : tile.intervals) {
    for (int i = 0; i < interval.count; ++i) set_line(kFirstLabelLine + interval.first + i);
  }
  set_line(0);
}

// `parameters` is passed by value so that the compiler knows that byte stores do not alias it.
template <bool kShouldStorePath>
HWY_NOINLINE void AggregateImageRow(const AggregationParameters parameters, PathDirection direction,
                                    std::span<const Tile> tiles, int y, const uint8_t* costs,
                                    const uint8_t* previous_state, uint8_t* current_state,
                                    ptrdiff_t state_stride, uint8_t* path_costs) {
  alignas(64) uint8_t transitions[(kMaxTileLabels + 1) * kTileSize];
  for (const Tile& tile : tiles) {
    ComputeTransitions(parameters, direction, tile, y, transitions);
    AggregateTileRow<kShouldStorePath>(
        parameters, tile, transitions, costs + tile.offset, previous_state + tile.x - direction.dx,
        current_state + tile.x, state_stride, path_costs + tile.offset);
  }
}

void AggregateVerticalPathKernel(const AggregationParameters& parameters, PathDirection direction,
                                 const SlabLayout& layout, const uint8_t* costs,
                                 PathCheckpoint checkpoint, AggregationScratch& scratch,
                                 uint8_t* path_costs, ptrdiff_t path_stride) {
  const ptrdiff_t state_stride = scratch.state_stride;
  uint8_t* previous_state = scratch.row_states[0].data() + kTileSize;
  uint8_t* current_state = scratch.row_states[1].data() + kTileSize;
  const auto set_slab_state = [&](const SlabLayout& slab_layout, const uint8_t* row_costs,
                                  uint8_t* state) HWY_ATTR {
    for (const Tile& tile : slab_layout.tiles) {
      SetTileState(tile, row_costs ? row_costs + tile.offset : nullptr, state + tile.x,
                   state_stride);
    }
  };
  if (checkpoint.layout) set_slab_state(*checkpoint.layout, checkpoint.path_costs, previous_state);
  for (int i = 0; i < kTileSize; ++i) {
    const int y = direction.dy > 0 ? i : kTileSize - 1 - i;
    const auto aggregate_row =
        path_stride != 0 || i == kTileSize - 1 ? AggregateImageRow<true> : AggregateImageRow<false>;
    aggregate_row(parameters, direction, layout.tiles, layout.y + y, costs + y * layout.row_stride,
                  previous_state, current_state, state_stride, path_costs + y * path_stride);
    if (i == 0 && checkpoint.layout) set_slab_state(*checkpoint.layout, nullptr, previous_state);
    std::swap(previous_state, current_state);
  }
  set_slab_state(layout, nullptr, previous_state);
  set_slab_state(layout, nullptr, current_state);
}

HWY_NOINLINE void TransposeSlices(int slice_count, const uint8_t* input, ptrdiff_t input_stride,
                                  uint8_t* output, ptrdiff_t output_stride) {
  for (ptrdiff_t slice = 0; slice < slice_count; ++slice) {
    TransposeTile(input + slice * kTileSize, input_stride, output + slice * kTileSize,
                  output_stride);
  }
}

HWY_INLINE ptrdiff_t ComputeTileStride(int slice_count) {
  return ptrdiff_t{slice_count} * kTileSize;
}

// Works on transposed tiles, so that horizontal paths use the same kernel as vertical paths.
HWY_INLINE void AggregateTransposedPath(const AggregationParameters& parameters, int dx,
                                        const SlabLayout& layout, AggregationScratch& scratch,
                                        uint8_t* path_costs) {
  uint8_t* previous_state = scratch.column_states[0].data();
  uint8_t* current_state = scratch.column_states[1].data();
  uint8_t* transitions = scratch.transposed_transitions.data();
  uint8_t* transposed_path_costs = scratch.transposed_path_costs.data();
  const Tile* previous_tile = nullptr;
  for (size_t tile_index = 0; tile_index < layout.tiles.size(); ++tile_index) {
    const Tile& tile = layout.tiles[dx > 0 ? tile_index : layout.tiles.size() - 1 - tile_index];
    if (previous_tile && previous_tile->x + dx * kTileSize != tile.x) {
      SetTileState(*std::exchange(previous_tile, nullptr), nullptr, previous_state, kTileSize);
    }
    const int transition_slice_count = 1 + CountShiftSlices(parameters, tile);
    const ptrdiff_t transition_stride = ComputeTileStride(transition_slice_count);
    for (int y = 0; y < kTileSize; ++y) {
      ComputeTransitions(parameters, {dx, 0}, tile, layout.y + y,
                         scratch.transitions.data() + y * transition_stride);
    }
    TransposeSlices(transition_slice_count, scratch.transitions.data(), transition_stride,
                    transitions, transition_stride);

    const ptrdiff_t cost_stride = ComputeTileStride(tile.label_count() + 1);
    const uint8_t* costs = scratch.transposed_costs.data() + tile.offset * kTileSize;
    for (int i = 0; i < kTileSize; ++i) {
      const int x = dx > 0 ? i : kTileSize - 1 - i;
      AggregateTileRow(parameters, tile, transitions + x * transition_stride,
                       costs + x * cost_stride, previous_state, current_state, kTileSize,
                       transposed_path_costs + x * cost_stride);
      if (i == 0 && previous_tile) SetTileState(*previous_tile, nullptr, previous_state, kTileSize);
      std::swap(previous_state, current_state);
    }
    SetTileState(tile, nullptr, current_state, kTileSize);
    TransposeSlices(tile.label_count() + 1, transposed_path_costs, cost_stride,
                    path_costs + tile.offset, layout.row_stride);
    previous_tile = &tile;
  }
  if (previous_tile) SetTileState(*previous_tile, nullptr, previous_state, kTileSize);
}

void AggregateHorizontalPathsKernel(const AggregationParameters& parameters,
                                    const SlabLayout& layout, const uint8_t* costs,
                                    AggregationScratch& scratch, uint8_t* rightward_costs,
                                    uint8_t* leftward_costs) {
  uint8_t* transposed_costs = scratch.transposed_costs.Reserve(layout.size_bytes());
  for (const Tile& tile : layout.tiles) {
    TransposeSlices(tile.label_count(), costs + tile.offset, layout.row_stride,
                    transposed_costs + tile.offset * kTileSize,
                    ComputeTileStride(tile.label_count() + 1));
  }
  AggregateTransposedPath(parameters, -1, layout, scratch, leftward_costs);
  AggregateTransposedPath(parameters, 1, layout, scratch, rightward_costs);
}

}  // namespace relievo::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace relievo {

HWY_EXPORT(AggregateVerticalPathKernel);
HWY_EXPORT(AggregateHorizontalPathsKernel);

AggregationParameters::AggregationParameters(const CostSource& cost_source,
                                             const TileSearchRanges& search_ranges,
                                             const PenaltyTable& penalty_table,
                                             const OrientationPrior* orientation_prior)
    : guide(cost_source.GetGuideImage().At(0, 0)),
      guide_stride(cost_source.GetGuideImage().stride()),
      prior(orientation_prior && !orientation_prior->surfaces.empty() ? orientation_prior
                                                                      : nullptr),
      padded_width(search_ranges.column_count * kTileSize),
      label_count(search_ranges.range.count()),
      penalties(penalty_table) {}

AggregationScratch::AggregationScratch(const AggregationParameters& parameters)
    : state_stride(ComputePaddedStride(parameters.padded_width + 2 * kTileSize)) {
  const size_t line_count = parameters.label_count + 5;
  for (int i = 0; i < 2; ++i) {
    std::memset(row_states[i].Reserve(line_count * state_stride), 255, line_count * state_stride);
    std::memset(column_states[i].Reserve(line_count * kTileSize), 255, line_count * kTileSize);
  }
  for (AlignedBuffer* buffer : {&transposed_path_costs, &transitions, &transposed_transitions}) {
    buffer->Reserve(size_t{kMaxTileLabels + 1} * kTileSize * kTileSize);
  }
}

void AggregateVerticalPath(const AggregationParameters& parameters, PathDirection direction,
                           const SlabLayout& layout, const uint8_t* costs,
                           PathCheckpoint checkpoint, AggregationScratch& scratch,
                           uint8_t* path_costs, ptrdiff_t path_stride) {
  HWY_DYNAMIC_DISPATCH(AggregateVerticalPathKernel)
  (parameters, direction, layout, costs, checkpoint, scratch, path_costs, path_stride);
}

void AggregateHorizontalPaths(const AggregationParameters& parameters, const SlabLayout& layout,
                              const uint8_t* costs, AggregationScratch& scratch,
                              uint8_t* rightward_costs, uint8_t* leftward_costs) {
  HWY_DYNAMIC_DISPATCH(AggregateHorizontalPathsKernel)(parameters, layout, costs, scratch,
                                                       rightward_costs, leftward_costs);
}

}  // namespace relievo
#endif

// Reads the candidates' costs from the CPU cost volumes.
// Highway includes this header once per target, hence the toggled include guard.
#if defined(RELIEVO_STEREO_GATHER_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef RELIEVO_STEREO_GATHER_INL_H_
#undef RELIEVO_STEREO_GATHER_INL_H_
#else
#define RELIEVO_STEREO_GATHER_INL_H_
#endif

#include "stereo/internal/candidates-inl.h"

HWY_BEFORE_NAMESPACE();
namespace relievo::HWY_NAMESPACE {

// The matching costs and path costs of one pixel row of one tile, in the layout of `SlabLayout`.
// Path 0 points to the epipole; consecutive paths differ by 45 degrees.
struct TileRowCosts {
  const uint8_t* matching_costs;
  std::array<const uint8_t*, kPathCount> path_costs;
  int label_count;
};

// Finds the label that minimizes each path's cost, and the features that depend only on minima.
HWY_INLINE void FindProposals(const TileRowCosts& row, int x, Candidates& candidates) {
  constexpr int kBatchSize = 4;  // The number of paths whose state fits in registers.
  Bytes path_minima[kPathCount];
  for (int first_path = 0; first_path < kPathCount; first_path += kBatchSize) {
    Bytes argmins[kBatchSize];
    for (int i = 0; i < kBatchSize; ++i) {
      path_minima[first_path + i] =
          LoadBytes(row.path_costs[first_path + i] + row.label_count * kTileSize + x);
      argmins[i] = hn::Zero(kByteTag);
    }
    Bytes label_index = SplatByte(row.label_count);
    for (int offset = (row.label_count - 1) * kTileSize + x; offset >= 0; offset -= kTileSize) {
      label_index = label_index - SplatByte(1);
      for (int i = 0; i < kBatchSize; ++i) {
        argmins[i] = hn::IfThenElse(
            LoadBytes(row.path_costs[first_path + i] + offset) == path_minima[first_path + i],
            label_index, argmins[i]);
      }
    }
    for (int i = 0; i < kBatchSize; ++i)
      StoreBytes(argmins[i], &candidates.proposal_indices[first_path + i][x]);
  }
  Bytes min_cost = SplatByte(255);
  for (int i = 0; i < row.label_count; ++i) {
    min_cost = hn::Min(min_cost, LoadBytes(row.matching_costs + i * kTileSize + x));
  }
  StoreBytes(min_cost, &candidates.features[kMinMatchingCost][x]);
  StoreBytes(ComputeMeanOf8(path_minima), &candidates.features[kMeanPathMinimum][x]);
}

// Computes the cost features of the candidates with `rank`, whose label indices must lie in
// [`min_index`, `max_index`].
HWY_INLINE void GatherCostFeatures(const TileRowCosts& row, int rank, int min_index, int max_index,
                                   int x, Candidates& candidates) {
  const Bytes label_index = LoadBytes(&candidates.label_indices[rank][x]);
  Bytes path_excesses[kPathCount];
  for (Bytes& excess : path_excesses) excess = hn::Zero(kByteTag);
  Bytes matching_cost = hn::Zero(kByteTag);
  for (int i = min_index; i <= max_index; ++i) {
    const auto is_selected = label_index == SplatByte(i);
    if (hn::AllFalse(kByteTag, is_selected)) continue;
    const int offset = i * kTileSize + x;
    matching_cost =
        hn::IfThenElse(is_selected, LoadBytes(row.matching_costs + offset), matching_cost);
    for (int path = 0; path < kPathCount; ++path) {
      path_excesses[path] = hn::IfThenElse(is_selected, LoadBytes(row.path_costs[path] + offset),
                                           path_excesses[path]);
    }
  }
  for (int path = 0; path < kPathCount; ++path) {
    path_excesses[path] = hn::SaturatedSub(
        path_excesses[path], LoadBytes(row.path_costs[path] + row.label_count * kTileSize + x));
  }
  ComputeCostFeatures(matching_cost, path_excesses, rank, x, candidates);
}

}  // namespace relievo::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

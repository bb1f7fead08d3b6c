#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "relievo/stereo/engine.h"

// Adapts the SGM penalties to an image pair. The cost of a correct match grows with noise, blur and
// reflections. It is estimated on a sparse grid of tiles, as the minimum cost within 1 label of the
// upscaled coarse label.

namespace relievo {

// A pixel at which the cost of a correct match is measured.
struct CostSample {
  static constexpr int kTilesPerAxis = 5;
  static constexpr int kSpacingPx = 4;
  static constexpr int kSamplesPerAxis = kTileSize / kSpacingPx;
  static constexpr int kSamplesPerTile = kSamplesPerAxis * kSamplesPerAxis;
  static constexpr int kTileCount = kTilesPerAxis * kTilesPerAxis;

  // The samples of one tile have consecutive indices.
  constexpr CostSample(int index, int tile_column_count, int tile_row_count)
      : tile_column((2 * (index / kSamplesPerTile % kTilesPerAxis) + 1) * tile_column_count /
                    (2 * kTilesPerAxis)),
        tile_row((2 * (index / kSamplesPerTile / kTilesPerAxis) + 1) * tile_row_count /
                 (2 * kTilesPerAxis)),
        x(tile_column * kTileSize + index % kSamplesPerAxis * kSpacingPx),
        y(tile_row * kTileSize + index / kSamplesPerAxis % kSamplesPerAxis * kSpacingPx) {}

  // Returns the minimum of `get_cost(i)` over the `labels[i]` within 1 of the upscaled coarse
  // label.
  template <typename CostFunction>
  RELIEVO_HOST_DEVICE int FindMinCost(ImageSpan<const float> coarse_labels, const int* labels,
                                      int label_count, CostFunction get_cost) const {
    const float expected_label = 2 * coarse_labels(x / 2, y / 2);
    int min_cost = kMaxCost;
    for (int i = 0; i < label_count; ++i) {
      if (std::abs(static_cast<float>(labels[i]) - expected_label) <= 1)
        min_cost = std::min<int>(min_cost, get_cost(i));
    }
    return min_cost;
  }

  int tile_column, tile_row;
  int x, y;
};

using CostHistogram = std::array<int, kMaxCost + 1>;

// Scales `penalties` up if the typical cost in `histogram` exceeds `nominal_cost`, and down
// otherwise. Uses double precision so that both backends round to the same integers.
RELIEVO_HOST_DEVICE inline SgmPenalties ScalePenalties(SgmPenalties penalties,
                                                       const CostHistogram& histogram,
                                                       float nominal_cost) {
  int sample_count = 0;
  for (const int bin_count : histogram) sample_count += bin_count;
  // The interquartile mean excludes occlusions and mismatches (high) and saturated regions (low).
  const int begin_rank = sample_count / 4, end_rank = sample_count - sample_count / 4;
  int cost_sum = 0;
  for (int cost = 0, rank = 0; cost <= kMaxCost; rank += histogram[cost++]) {
    cost_sum +=
        cost * std::max(0, std::min(end_rank, rank + histogram[cost]) - std::max(begin_rank, rank));
  }
  const double cost_ratio = cost_sum / (double{nominal_cost} * (end_rank - begin_rank));
  const double scale = std::clamp(std::pow(cost_ratio, 1.4), 0.3, 2.0);
  const auto scale_penalty = [](int penalty, double factor) {
    return std::min(255 - kMaxCost, static_cast<int>(penalty * factor));
  };
  // P1 is scaled less than P2, because a large P1 flattens slanted surfaces.
  return {scale_penalty(penalties.p1, std::sqrt(scale)), scale_penalty(penalties.p2, scale),
          scale_penalty(penalties.p2_at_edge, scale), penalties.edge_scale};
}

// Returns the adapted table, as a 1x1 image in the backend's memory, for
// `MatchingPriors::penalties`.
Image<PenaltyTable> ComputeAdaptivePenalties(const CostSource& cost_source,
                                             const TileSearchRanges& search_ranges,
                                             const LabelMap& coarse, const SgmPenalties& penalties,
                                             float nominal_cost);

}  // namespace relievo

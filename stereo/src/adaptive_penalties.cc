#include "stereo/internal/adaptive_penalties.h"

#include <atomic>

#include "relievo/core/parallel.h"
#include "stereo/internal/engine_common.h"

namespace relievo {

Image<PenaltyTable> ComputeAdaptivePenalties(const CostSource& cost_source,
                                             const TileSearchRanges& search_ranges,
                                             const LabelMap& coarse, const SgmPenalties& penalties,
                                             float nominal_cost) {
  CostHistogram histogram{};
  ParallelFor(CostSample::kTileCount, [&](int tile_index) {
    const CostSample tile_origin(tile_index * CostSample::kSamplesPerTile,
                                 search_ranges.column_count, search_ranges.row_count);
    const std::vector<int>& labels =
        search_ranges.GetLabels(tile_origin.tile_column, tile_origin.tile_row);
    const int label_count = static_cast<int>(labels.size());
    Image<uint8_t> costs(label_count * kTileSize, kTileSize);
    cost_source.ComputeCosts(tile_origin.x, tile_origin.y, labels, {costs.begin(), costs.width()});
    for (int i = 0; i < CostSample::kSamplesPerTile; ++i) {
      const CostSample sample(tile_index * CostSample::kSamplesPerTile + i,
                              search_ranges.column_count, search_ranges.row_count);
      if (!cost_source.GetGuideImage().pixels().Contains(sample.x, sample.y)) continue;
      const int min_cost = sample.FindMinCost(
          coarse.label.pixels(), labels.data(), label_count, [&](int label_index) {
            return costs(label_index * kTileSize + sample.x - tile_origin.x,
                         sample.y - tile_origin.y);
          });
      ++std::atomic_ref(histogram[min_cost]);
    }
  });
  return {1, 1, MakePenaltyTable(ScalePenalties(penalties, histogram, nominal_cost))};
}

}  // namespace relievo

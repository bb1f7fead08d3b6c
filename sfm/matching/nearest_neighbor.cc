#include <algorithm>

#include "relievo/nn/matrix_multiply.h"
#include "relievo/sfm/matching.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sfm/matching/nearest_neighbor.cc"
#include <hwy/foreach_target.h>

#include "relievo/core/vector-inl.h"

#ifndef RELIEVO_SFM_NEAREST_NEIGHBOR_TYPES
#define RELIEVO_SFM_NEAREST_NEIGHBOR_TYPES
namespace relievo {

// The two largest dot products in a row of the similarity matrix. Each key packs the dot product in
// its high bits and the column index in its low `kColumnBitCount` bits.
struct TopTwoNeighbors {
  static constexpr int kColumnBitCount = 13;
  static_assert(kMaxFeatureCount <= 1 << kColumnBitCount);

  int32_t best_key = 0, second_best_key = 0;
};

}  // namespace relievo
#endif

HWY_BEFORE_NAMESPACE();
namespace relievo::HWY_NAMESPACE {

// Updates `row_neighbors` and `column_maxima` with a row-major block of `dot_products`. The block
// and `column_maxima` start at `first_column`. `column_count` is a multiple of the lane count.
void UpdateNearestNeighbors(const int32_t* dot_products, int first_column, int column_count,
                            std::span<TopTwoNeighbors> row_neighbors, int32_t* column_maxima) {
  for (TopTwoNeighbors& neighbors : row_neighbors) {
    Ints best_keys = hn::Zero(kI), second_best_keys = best_keys,
         column = hn::Iota(kI, first_column);
    for (int x = 0; x < column_count; x += kFloatLanes, column += hn::Set(kI, kFloatLanes)) {
      const Ints dot_product = hn::LoadU(kI, dot_products + x);
      const Ints key = hn::ShiftLeft<TopTwoNeighbors::kColumnBitCount>(dot_product) | column;
      second_best_keys = hn::Max(second_best_keys, hn::Min(best_keys, key));
      best_keys = hn::Max(best_keys, key);
      hn::StoreU(hn::Max(hn::LoadU(kI, column_maxima + x), dot_product), kI, column_maxima + x);
    }
    dot_products += column_count;
    const Ints block_best_key = hn::MaxOfLanes(kI, best_keys);
    const int32_t block_second_best_key = hn::GetLane(hn::MaxOfLanes(
        kI, hn::IfThenElse(best_keys == block_best_key, second_best_keys, best_keys)));
    neighbors.second_best_key =
        std::max({neighbors.second_best_key, block_second_best_key,
                  std::min(neighbors.best_key, hn::GetLane(block_best_key))});
    neighbors.best_key = std::max(neighbors.best_key, hn::GetLane(block_best_key));
  }
}

}  // namespace relievo::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace relievo {

HWY_EXPORT(UpdateNearestNeighbors);

std::vector<FeatureMatch> MatchDescriptors(std::span<const FeatureDescriptor> descriptors1,
                                           std::span<const FeatureDescriptor> descriptors2) {
  // One block of dot products fits in the L2 cache.
  constexpr int kBlockRowCount = 256, kBlockColumnCount = 1024;
  std::vector<FeatureDescriptor> padded_descriptors2(descriptors2.begin(), descriptors2.end());
  padded_descriptors2.resize((padded_descriptors2.size() + 15) / 16 * 16);
  std::vector<TopTwoNeighbors> row_neighbors(descriptors1.size());
  std::vector<int32_t> column_maxima(padded_descriptors2.size()),
      dot_products(size_t{1} * kBlockRowCount * kBlockColumnCount);
  for (int first_row = 0; first_row < std::ssize(descriptors1); first_row += kBlockRowCount) {
    const int row_count =
        std::min(kBlockRowCount, static_cast<int>(descriptors1.size()) - first_row);
    for (int first_column = 0; first_column < std::ssize(padded_descriptors2);
         first_column += kBlockColumnCount) {
      const int column_count =
          std::min(kBlockColumnCount, static_cast<int>(padded_descriptors2.size()) - first_column);
      MultiplyInt8Matrices(
          descriptors1[first_row].data(), row_count,
          reinterpret_cast<const int8_t*>(padded_descriptors2[first_column].data()), column_count,
          sizeof(FeatureDescriptor), dot_products.data());
      HWY_DYNAMIC_DISPATCH(UpdateNearestNeighbors)
      (dot_products.data(), first_column, column_count,
       std::span(row_neighbors).subspan(first_row, row_count), &column_maxima[first_column]);
    }
  }

  constexpr double kMaxDistanceRatio = 0.8;
  constexpr int kSquaredNorm = kFeatureDescriptorNorm * kFeatureDescriptorNorm;
  std::vector<FeatureMatch> matches;
  for (size_t row = 0; row < row_neighbors.size(); ++row) {
    const TopTwoNeighbors& neighbors = row_neighbors[row];
    const int column = neighbors.best_key % (1 << TopTwoNeighbors::kColumnBitCount);
    const int best_dot = neighbors.best_key >> TopTwoNeighbors::kColumnBitCount,
              second_best_dot = neighbors.second_best_key >> TopTwoNeighbors::kColumnBitCount;
    // kSquaredNorm - dot is half the squared L2 distance.
    if (best_dot < kSquaredNorm * 3 / 4 || best_dot == second_best_dot ||
        kSquaredNorm - best_dot >
            kMaxDistanceRatio * kMaxDistanceRatio * (kSquaredNorm - second_best_dot) ||
        column_maxima[column] != best_dot) {
      continue;
    }
    column_maxima[column] = 0;  // Prevents a tied row from matching the same column.
    matches.push_back({static_cast<uint16_t>(row), static_cast<uint16_t>(column)});
  }
  return matches;
}

}  // namespace relievo
#endif

#pragma once

#include "device/cuda/packed.h"
#include "device/cuda/volume.h"

namespace relievo {

// Scans one pixel's costs in `kVolumeCount` cost volumes, 16 labels at a time, in one thread.
template <int kVolumeCount>
class PixelCostScanner {
 public:
  // The cost sums at the previous and the next label index, minus the sum at a label.
  struct CostDeltas {
    int lower, upper;
  };

  // The volumes start at `costs` and are `volume_bytes` apart. Volume index i refers to the volume
  // at position (i + `volume_shift`) modulo `kVolumeCount`.
  __device__ PixelCostScanner(const uint8_t* costs, size_t volume_bytes, int volume_shift,
                              int label_count)
      : costs_(costs),
        volume_bytes_(volume_bytes),
        volume_shift_(volume_shift),
        label_count_(label_count) {}

  __device__ const uint8_t* operator[](int volume) const {
    return costs_ + (volume + volume_shift_) % unsigned{kVolumeCount} * volume_bytes_;
  }

  // Finds the minimum cost sum and its label index. Unless `volume_min_keys` is null, also updates
  // each volume's minimum key, 256 * cost + label index, separately in both 16-bit halves.
  __device__ void FindMinima(uint32_t* volume_min_keys) {
    uint32_t min_key = ~0U;  // 256 * sum + label index.
    for (int first_index = 0; first_index < label_count_; first_index += 16) {
      U16x4 sums[4] = {};
#pragma unroll
      for (int volume = 0; volume < kVolumeCount; ++volume) {
        const auto costs = WordVector<4>::Load((*this)[volume] + first_index);
#pragma unroll
        for (int word = 0; word < 4; ++word) {
          const U16x4 values = U16x4::FromBytes(costs.words[word]);
          sums[word] = {sums[word].even + values.even, sums[word].odd + values.odd};
          if (volume_min_keys == nullptr) continue;
          const uint32_t even_indices = SplatU16x2(first_index + 4 * word) + 0x20000;
          volume_min_keys[volume] =
              __vimin3_u16x2(volume_min_keys[volume], values.even * 256 + even_indices,
                             values.odd * 256 + even_indices + SplatU16x2(1));
        }
      }
      uint32_t batch_min_key = ~0U;  // 16 * sum + index within these 16 labels.
#pragma unroll
      for (int word = 0; word < 4; ++word) {
        const uint32_t even_indices = SplatU16x2(4 * word) + 0x20000;
        batch_min_key = __vimin3_u16x2(batch_min_key, sums[word].even * 16 + even_indices,
                                       sums[word].odd * 16 + even_indices + SplatU16x2(1));
        UpdateTwoMinima(sums[word].even, residue_minima_.even, residue_second_minima_.even);
        UpdateTwoMinima(sums[word].odd, residue_minima_.odd, residue_second_minima_.odd);
      }
      batch_min_key = ReduceMinU16x2(batch_min_key) & 0xffff;
      min_key = min(min_key, batch_min_key / 16 * 256 + first_index + batch_min_key % 16);
    }
    best_index_ = static_cast<int>(min_key % 256);
    min_sum_ = static_cast<int>(min_key / 256);
  }

  __device__ int best_index() const { return best_index_; }
  __device__ int min_sum() const { return min_sum_; }

  __device__ int SumCosts(int label_index) const {
    int sum = 0;
#pragma unroll
    for (int volume = 0; volume < kVolumeCount; ++volume) sum += (*this)[volume][label_index];
    return sum;
  }

  // `sum` is the cost sum at `label_index`. The sums are mirrored at both ends, so that subpixel
  // refinement stays within the search range.
  __device__ CostDeltas ComputeCostDeltas(int label_index, int sum) const {
    return {SumCosts(label_index > 0 ? label_index - 1 : min(1, label_count_ - 1)) - sum,
            SumCosts(label_index + 1 < label_count_ ? label_index + 1 : max(0, label_count_ - 2)) -
                sum};
  }

  // Returns the minimum sum excluding `best_index()` and its 2 neighbors, whose deltas are
  // `best_deltas`. Those 3 indices differ modulo 4, so 2 minima per residue class suffice.
  __device__ int FindSecondMinSum(CostDeltas best_deltas) const {
    if (best_index_ <= 1 && best_index_ + 2 >= label_count_) return INT16_MAX;
    int second_min_sum = INT16_MAX;
#pragma unroll
    for (int residue = 0; residue < 4; ++residue) {
      const auto extract_element = [&](U16x4 values) {
        return static_cast<int>(
            (residue % 2 == 0 ? values.even : values.odd) >> 16 * (residue / 2) & 0xffff);
      };
      const int offset = (residue - best_index_) & 3;
      const int excluded_sum = offset == 0 ? min_sum_
                               : offset == 1 && best_index_ + 1 < label_count_
                                   ? min_sum_ + best_deltas.upper
                               : offset == 3 && best_index_ > 0 ? min_sum_ + best_deltas.lower
                                                                : -1;
      second_min_sum =
          min(second_min_sum, extract_element(extract_element(residue_minima_) == excluded_sum
                                                  ? residue_second_minima_
                                                  : residue_minima_));
    }
    return second_min_sum;
  }

 private:
  __device__ static void UpdateTwoMinima(uint32_t value, uint32_t& minimum,
                                         uint32_t& second_minimum) {
    second_minimum = __vminu2(second_minimum, __vmaxu2(minimum, value));
    minimum = __vminu2(minimum, value);
  }

  const uint8_t* costs_;
  size_t volume_bytes_;
  int volume_shift_;
  int label_count_;
  int best_index_ = 0;
  int min_sum_ = 0;
  // The 2 smallest sums for each residue of the label index modulo 4.
  U16x4 residue_minima_{~0U, ~0U};
  U16x4 residue_second_minima_{~0U, ~0U};
};

}  // namespace relievo

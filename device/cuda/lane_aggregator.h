#pragma once

#include "device/cuda/packed.h"
#include "device/cuda/scanline_bundle.h"

namespace relievo {

// Evaluates the SGM recurrence along a scanline within one tile, for the `4 * kWordCount` labels
// that one lane keeps in registers. The P1 term of label d is min(L(d), L(d +- 1) + P1) at the
// previous pixel.
template <int kWordCount>
class LaneAggregator {
 public:
  using CostVector = WordVector<kWordCount>;

  // The calling lane handles `labels[first_index]` and the labels that follow it.
  __device__ LaneAggregator(const int* labels, int label_count, int first_index, int p1)
      : p1_(SplatU16x2(p1)) {
#pragma unroll
    for (int word = 0; word < kWordCount; ++word) {
      const int label_index = first_index + 4 * word;
      uint32_t penalties[5];
#pragma unroll
      for (int i = 0; i < 5; ++i) {
        const bool is_adjacent = label_index + i > 0 && label_index + i < label_count &&
                                 labels[label_index + i] == labels[label_index + i - 1] + 1;
        penalties[i] = is_adjacent ? p1 : kNonAdjacentPenalty;
      }
      for (int i = 0; i < 3; ++i)
        neighbor_penalties_[word][i] = penalties[i] | penalties[i + 2] << 16;
    }
  }

  // Sets the P1 terms of the tile's first pixel. The lane's elements from `valid_count` on are
  // padding.
  __device__ void SetInitialTerms(const CostVector& p1_terms, int valid_count) {
#pragma unroll
    for (int word = 0; word < kWordCount; ++word) {
      padding_masks_[word] = MakePaddingMask(valid_count - 4 * word);
      p1_terms_[word] = U16x4::FromBytes(p1_terms.words[word] | padding_masks_[word]);
    }
  }

  // Advances by one pixel and returns its path costs. `min_cost` is the minimum path cost over all
  // labels, in both 16-bit halves: the previous pixel's on input and this pixel's on output.
  __device__ CostVector AggregatePixel(const CostVector& matching_costs, uint32_t p2,
                                       uint32_t& min_cost) {
    const uint32_t p2_term = __viaddmin_u16x2(min_cost, p2, SplatU16x2(255));
    uint32_t current_min = SplatU16x2(255);
    CostVector output;
#pragma unroll
    for (int word = 0; word < kWordCount; ++word) {
      const U16x4 matching_cost = U16x4::FromBytes(matching_costs.words[word]);
      U16x4& path_cost = path_costs_[word];
      path_cost = {__vminu2(p1_terms_[word].even, p2_term) - min_cost + matching_cost.even,
                   __vminu2(p1_terms_[word].odd, p2_term) - min_cost + matching_cost.odd};
      current_min = __vimin3_u16x2(current_min, path_cost.even, path_cost.odd);
      output.words[word] = path_cost.ToBytes() | padding_masks_[word];
    }
    VisitNeighbors(path_costs_, [&](int word, U16x4 lower, U16x4 upper) {
      p1_terms_[word] = {__viaddmin_u16x2(upper.even, neighbor_penalties_[word][1],
                                          __viaddmin_u16x2(lower.even, neighbor_penalties_[word][0],
                                                           path_costs_[word].even)),
                         __viaddmin_u16x2(upper.odd, neighbor_penalties_[word][2],
                                          __viaddmin_u16x2(lower.odd, neighbor_penalties_[word][1],
                                                           path_costs_[word].odd))};
    });
    current_min = ReduceMinU16x2(current_min);
#pragma unroll
    for (int lane_offset = 1; lane_offset < ScanlineBundle::kLanesPerScanline; lane_offset *= 2) {
      current_min = min(current_min, __shfl_xor_sync(kFullWarpMask, current_min, lane_offset));
    }
    min_cost = current_min;
    return output;
  }

  // Shifts the next pixel's P1 terms along the prior surface. `get_shift_masks(word, parity)`
  // returns 2 masks over the 16-bit halves of one register: where the shift is +1, and where it is
  // nonzero.
  template <typename ShiftMaskFunction>
  __device__ void ApplyPriorShift(ShiftMaskFunction get_shift_masks) {
    U16x4 unshifted_terms[kWordCount];
#pragma unroll
    for (int word = 0; word < kWordCount; ++word) unshifted_terms[word] = p1_terms_[word];
    VisitNeighbors(unshifted_terms, [&](int word, U16x4 lower, U16x4 upper) {
      const auto shift_term = [&](int parity, uint32_t path_cost, uint32_t center_term,
                                  uint32_t lower_term, uint32_t upper_term) {
        const auto [positive_mask, nonzero_mask] = get_shift_masks(word, parity);
        // A gap is at least 2 labels wide, so a label next to one has only itself as a predecessor.
        const uint32_t shifted_term_plus_p1 =
            __viaddmin_u16x2(SelectBits(positive_mask, lower_term, upper_term),
                             SelectBits(positive_mask, neighbor_penalties_[word][parity],
                                        neighbor_penalties_[word][parity + 1]),
                             path_cost + 2 * p1_);
        return SelectBits(nonzero_mask, shifted_term_plus_p1 - p1_, center_term);
      };
      p1_terms_[word] = {
          shift_term(0, path_costs_[word].even, unshifted_terms[word].even, lower.even, upper.even),
          shift_term(1, path_costs_[word].odd, unshifted_terms[word].odd, lower.odd, upper.odd)};
    });
  }

 private:
  // Replaces P1 between consecutive elements whose labels are not consecutive.
  static constexpr uint32_t kNonAdjacentPenalty = 0x1000;

  __device__ static uint32_t SelectBits(uint32_t mask, uint32_t if_set, uint32_t if_clear) {
    return (mask & if_set) | (~mask & if_clear);
  }

  // Calls `visitor(word, lower, upper)` with the values at the previous and the next label index.
  template <typename Visitor>
  __device__ static void VisitNeighbors(const U16x4 (&values)[kWordCount], Visitor visitor) {
    const uint32_t previous_lane_odd = __shfl_up_sync(kFullWarpMask, values[kWordCount - 1].odd, 1);
    const uint32_t next_lane_even = __shfl_down_sync(kFullWarpMask, values[0].even, 1);
#pragma unroll
    for (int word = 0; word < kWordCount; ++word) {
      const uint32_t previous_odd =
          word == 0 ? previous_lane_odd : values[word == 0 ? 0 : word - 1].odd;
      const uint32_t next_even =
          word + 1 == kWordCount ? next_lane_even : values[(word + 1) % kWordCount].even;
      visitor(word, U16x4{__byte_perm(previous_odd, values[word].odd, 0x5432), values[word].even},
              U16x4{values[word].odd, __byte_perm(values[word].even, next_even, 0x5432)});
    }
  }

  uint32_t p1_;
  uint32_t padding_masks_[kWordCount];
  // The penalties below the even elements, between even and odd, and above the odd elements.
  uint32_t neighbor_penalties_[kWordCount][3];
  U16x4 p1_terms_[kWordCount];
  U16x4 path_costs_[kWordCount];
};

}  // namespace relievo

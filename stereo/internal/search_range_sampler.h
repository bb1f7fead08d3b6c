#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "relievo/stereo/search_ranges.h"

namespace relievo {

// Samples a coarse label map to build each tile's search range, as a bitset with one bit per label
// of `range`. If a tile gets too many labels, the caller samples again with twice the row step.
struct SearchRangeSampler {
  static constexpr int kCoarseTileSize = kTileSize / 2;
  static constexpr int kMarginPx = 3;  // Coarse pixels around a tile that are also sampled.
  // Every fourth pixel, staggered by row, suffices because a label extends over a matching window.
  static constexpr int kSampleRowCount = kCoarseTileSize + 2 * kMarginPx;
  static constexpr int kSamplesPerRow = (kSampleRowCount + 3) / 4;
  static constexpr int kSampleCount = kSampleRowCount * kSamplesPerRow;
  static constexpr int kHighConfidence = 160;

  ConstLabelMapView coarse;
  LabelRange range;
  int min_confidence;

  // The size of the bitset in 32-bit words.
  constexpr int word_count() const { return (range.count() + 31) / 32; }

  // Calls `set_bits(word_index, bits)` for the labels that one sample of a tile contributes.
  template <typename SetBitsFunction>
  RELIEVO_HOST_DEVICE void MarkSampleLabels(int tile_column, int tile_row, int sample_index,
                                            int row_step, SetBitsFunction set_bits) const {
    const int y = std::max(0, tile_row * kCoarseTileSize - kMarginPx) +
                  sample_index / kSamplesPerRow * row_step;
    const int x = std::max(0, tile_column * kCoarseTileSize - kMarginPx) + (2 * y + y / 2) % 4 +
                  4 * (sample_index % kSamplesPerRow);
    if (x >= std::min(coarse.label.width, (tile_column + 1) * kCoarseTileSize + kMarginPx) ||
        y >= std::min(coarse.label.height, (tile_row + 1) * kCoarseTileSize + kMarginPx)) {
      return;
    }
    const float label = coarse.label(x, y);
    const float second_best_label = coarse.second_best_label(x, y);
    const int confidence = coarse.confidence(x, y);
    if (confidence < min_confidence || std::isnan(label)) return;
    const auto mark_interval = [&](float coarse_label, int radius) {
      const int unclamped_bit =
          static_cast<int>(2 * coarse_label - static_cast<float>(range.first) + 0.5F);
      const int center_bit = std::clamp(unclamped_bit, 0, range.count() - 1);
      const int first_bit = std::max(0, center_bit - radius);
      const int bit_count = std::min(range.count() - 1, center_bit + radius) - first_bit + 1;
      const uint64_t bits = ((uint64_t{1} << bit_count) - 1) << (first_bit % 32);
      set_bits(first_bit / 32, static_cast<uint32_t>(bits));
      if (bits >> 32 != 0) set_bits(first_bit / 32 + 1, static_cast<uint32_t>(bits >> 32));
    };
    mark_interval(label, confidence >= kHighConfidence ? 1 : 2);
    if (std::abs(second_best_label - label) > 1) mark_interval(second_best_label, 1);
  }

  // Returns word `word_index` of `bitset` with every gap of exactly 1 label filled.
  constexpr uint32_t FillSingleGaps(const uint32_t* bitset, int word_index) const {
    const uint32_t lower_neighbors =
        bitset[word_index] << 1 | (word_index > 0 ? bitset[word_index - 1] >> 31 : 0);
    const uint32_t upper_neighbors =
        bitset[word_index] >> 1 |
        (word_index + 1 < word_count() ? bitset[word_index + 1] << 31 : 0);
    return bitset[word_index] | (lower_neighbors & upper_neighbors);
  }
};

}  // namespace relievo

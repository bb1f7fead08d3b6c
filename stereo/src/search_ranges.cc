#include "relievo/stereo/search_ranges.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "relievo/core/error.h"
#include "relievo/core/parallel.h"
#include "stereo/internal/search_range_sampler.h"

namespace relievo {
namespace {

TileSearchRanges MakeEmptySearchRanges(int width, int height, LabelRange range) {
  TileSearchRanges search_ranges{CountTiles(width), CountTiles(height), range};
  search_ranges.labels.resize(static_cast<size_t>(search_ranges.column_count) *
                              search_ranges.row_count);
  return search_ranges;
}

std::vector<int> ComputeTileLabels(const SearchRangeSampler& sampler, int column, int row) {
  std::vector<uint32_t> bitset(sampler.word_count());
  std::vector<int> labels;
  for (int row_step = 1;; row_step *= 2) {
    std::ranges::fill(bitset, 0);
    labels.clear();
    for (int sample_index = 0; sample_index < SearchRangeSampler::kSampleCount; ++sample_index) {
      sampler.MarkSampleLabels(column, row, sample_index, row_step,
                               [&](int word_index, uint32_t bits) { bitset[word_index] |= bits; });
    }
    for (int word_index = 0; word_index < sampler.word_count(); ++word_index) {
      for (uint32_t bits = sampler.FillSingleGaps(bitset.data(), word_index); bits != 0;
           bits &= bits - 1) {
        labels.push_back(sampler.range.first + 32 * word_index + std::countr_zero(bits));
      }
    }
    if (labels.size() <= kMaxTileLabels) return labels;
  }
}

}  // namespace

TileSearchRanges MakeFullSearchRanges(int width, int height, LabelRange range) {
  if (range.count() < 1 || range.count() > kMaxTileLabels) {
    throw Error("a full search requires 1 to {} labels, but the range has {}", kMaxTileLabels,
                range.count());
  }
  std::vector<int> labels(range.count());
  std::ranges::iota(labels, range.first);
  TileSearchRanges search_ranges = MakeEmptySearchRanges(width, height, range);
  std::ranges::fill(search_ranges.labels, labels);
  return search_ranges;
}

TileSearchRanges ComputeSearchRanges(const LabelMap& coarse, int width, int height,
                                     LabelRange range, int min_confidence) {
  TileSearchRanges search_ranges = MakeEmptySearchRanges(width, height, range);
  const SearchRangeSampler sampler{ConstLabelMapView(&coarse), range, min_confidence};
  ParallelFor(search_ranges.row_count, [&](int row) {
    for (int column = 0; column < search_ranges.column_count; ++column) {
      search_ranges.labels[row * search_ranges.column_count + column] =
          ComputeTileLabels(sampler, column, row);
    }
  });
  return search_ranges;
}

}  // namespace relievo

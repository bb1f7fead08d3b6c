#include "device/cuda/engine.h"
#include "device/cuda/launch.h"

namespace relievo {
namespace {

// One block per tile and one thread per sample.
struct SearchRangeKernel {
  static constexpr int kThreadCount = 160;
  static_assert(kThreadCount >= SearchRangeSampler::kSampleCount);

  SearchRangeSampler sampler;  // If `sampler.coarse` is empty, every tile gets the full range.
  ImageSpan<TileDescriptor> tiles;
  int* labels;
  int chunks_per_tile;

  __device__ void operator()() const {
    __shared__ uint32_t bitset[kMaxGpuLabelCount / 32];
    __shared__ int label_count;
    const int tile_index = GetBlockRow() * tiles.width + GetBlockColumn();
    int* tile_labels = labels + ptrdiff_t{tile_index} * TileDescriptor::kLabelCapacity;
    if (sampler.coarse.empty()) {
      for (int i = GetThreadIndex(); i < sampler.range.count(); i += kThreadCount) {
        tile_labels[i] = sampler.range.first + i;
      }
      if (GetThreadIndex() == 0) label_count = sampler.range.count();
      __syncthreads();
    }
    for (int row_step = 1; !sampler.coarse.empty(); row_step *= 2) {
      for (int i = GetThreadIndex(); i < sampler.word_count(); i += kThreadCount) bitset[i] = 0;
      __syncthreads();
      if (GetThreadIndex() < SearchRangeSampler::kSampleCount) {
        sampler.MarkSampleLabels(
            GetBlockColumn(), GetBlockRow(), GetThreadIndex(), row_step,
            [&](int word_index, uint32_t bits) { atomicOr(&bitset[word_index], bits); });
      }
      __syncthreads();
      if (GetWarpIndex() == 0) CompactLabels(bitset, tile_labels, label_count);
      __syncthreads();
      if (label_count <= kMaxTileLabels) break;
    }
    // The aggregation kernel prefetches `kWarpSize` labels before it knows the label count.
    if (GetThreadIndex() >= label_count && GetThreadIndex() < kWarpSize)
      tile_labels[GetThreadIndex()] = 0;
    if (GetThreadIndex() == 0)
      tiles.data[tile_index] = {label_count, static_cast<uint32_t>(tile_index * chunks_per_tile)};
  }

  // Converts `bitset` to a label list, in one warp. Each lane loads one word; then, for each
  // nonzero word, each lane tests one bit.
  __device__ void CompactLabels(const uint32_t* bitset, int* tile_labels, int& label_count) const {
    const int lane = GetLaneIndex();
    int output_count = 0;
    for (int first_word = 0; first_word < sampler.word_count(); first_word += kWarpSize) {
      const uint32_t lane_bits = first_word + lane < sampler.word_count()
                                     ? sampler.FillSingleGaps(bitset, first_word + lane)
                                     : 0;
      for (uint32_t nonzero_lanes = __ballot_sync(kFullWarpMask, lane_bits != 0);
           nonzero_lanes != 0; nonzero_lanes &= nonzero_lanes - 1) {
        const int source_lane = __ffs(static_cast<int>(nonzero_lanes)) - 1;
        const uint32_t bits = __shfl_sync(kFullWarpMask, lane_bits, source_lane);
        const int label_index = output_count + __popc(bits & ((1U << lane) - 1));
        if ((bits >> lane & 1) != 0 && label_index < kMaxTileLabels) {
          tile_labels[label_index] = sampler.range.first + (first_word + source_lane) * 32 + lane;
        }
        output_count += __popc(bits);
      }
    }
    if (lane == 0) label_count = output_count;
  }
};

}  // namespace

GpuSearchRanges LaunchSearchRangeKernel(int column_count, int row_count,
                                        const SearchRangeSampler& sampler) {
  GpuSearchRanges search_ranges{{column_count, row_count},
                                {TileDescriptor::kLabelCapacity, column_count * row_count},
                                std::min(sampler.range.count(), kMaxTileLabels)};
  LaunchKernel(
      SearchRangeKernel{sampler, search_ranges.tiles.pixels(), search_ranges.labels.pixels().data,
                        PadLabelCount(search_ranges.max_label_count) / 16},
      column_count, row_count);
  return search_ranges;
}

}  // namespace relievo

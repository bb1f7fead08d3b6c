#include "device/cuda/scalar_highway.h"
// scalar_highway.h must precede the `-inl.h` headers.
#include "device/cuda/packed.h"
#include "device/cuda/rectified_costs.h"
#include "stereo/internal/adaptive_penalties.h"
#include "stereo/internal/descriptor_cost-inl.h"
#include "stereo/internal/window_cost-inl.h"

namespace relievo::gpu {
namespace {

// Each of the 3 cost types below has a method `BindPixel(x, y)`. It returns a function that maps a
// column of the source image to its cost for reference pixel (x, y).

struct CensusCost {
  static constexpr int kOutOfView = kOutOfViewCost;
  static constexpr int kUnrollFactor = 16;

  ImageSpan<const uint32_t> reference, source;

  __device__ auto BindPixel(int x, int y) const {
    return [reference_code = reference(x, y), source_row = source.At(0, y)](int source_x) {
      return 2 * __popc(reference_code ^ source_row[source_x]);
    };
  }
};

struct LearnedCost {
  static constexpr int kOutOfView = kOutOfViewDescriptorCost;
  static constexpr int kUnrollFactor = 1;

  ImageSpan<const int32_t> reference, source;
  int words_per_pixel;

  __device__ auto BindPixel(int x, int y) const {
    return [descriptor = reference.At(x * words_per_pixel, y), source_row = source.At(0, y),
            word_count = words_per_pixel](int source_x) {
      int dot_product = 0;
      for (int i = 0; i < word_count; ++i)
        dot_product = __dp4a(descriptor[i], source_row[source_x * word_count + i], dot_product);
      return int{ComputeDescriptorCost(SplatWord(dot_product)).raw};
    };
  }
};

template <CostKind kKind>
struct WindowCost {
  static constexpr int kOutOfView = kOutOfViewCost;
  static constexpr int kUnrollFactor = 1;

  ImageSpan<const float> reference, source;

  __device__ static void SumWindow(const float* reference_center, const float* source_center,
                                   ptrdiff_t stride, Floats* sums) {
    for (int i = 0; i < 3; ++i) sums[i] = Splat(0);
#pragma unroll
    for (int i = 0; i < kWindowSize * kWindowSize; ++i) {
      const ptrdiff_t offset =
          (i / kWindowSize - kWindowRadius) * stride + i % kWindowSize - kWindowRadius;
      if (kKind == CostKind::kNcc) {
        AccumulateMoments(Splat(reference_center[offset]), Splat(source_center[offset]), sums);
      } else {
        AccumulateDifference<kKind == CostKind::kSsd>(Splat(reference_center[offset]),
                                                      Splat(source_center[offset]), sums);
      }
    }
  }

  __device__ auto BindPixel(int x, int y) const {
    Floats moments[3];
    SumWindow(reference.At(x, y), reference.At(x, y), reference.stride, moments);
    return [window = ReferenceWindow::FromMoments(moments), reference_center = reference.At(x, y),
            source_row = source.At(0, y), stride = reference.stride](int source_x) {
      Floats sums[3];
      SumWindow(reference_center, source_row + source_x, stride, sums);
      return hn::NearestInt(kKind == CostKind::kNcc
                                ? window.ComputeCost(sums)
                                : ComputeDifferenceCost<(kKind == CostKind::kSsd)>(sums[0]))
          .raw;
    };
  }
};

// Adapts a cost type so that the function from `BindPixel` takes a disparity instead of a column.
template <typename Cost>
struct DisparityCost {
  Cost cost;
  int width, height, disparity_sign;

  __device__ auto BindPixel(int x, int y) const {
    return [compute_column_cost = cost.BindPixel(x, y), x, sign = disparity_sign,
            width = width](int label) {
      const int source_x = x + sign * label;
      const int column_cost = compute_column_cost(max(0, min(source_x, width - 1)));
      return source_x >= 0 && source_x < width ? column_cost : Cost::kOutOfView;
    };
  }
};

// Fills the matching cost volume. One thread per pixel writes 16 labels at a time.
template <typename Cost>
struct CostVolumeKernel {
  static constexpr int kRowCount = 8;
  static constexpr int kThreadCount = kRowCount * kWarpSize;

  DisparityCost<Cost> cost;
  StripVolumes volumes;

  __device__ void operator()() const {
    __shared__ int labels[TileDescriptor::kLabelCapacity];
    static_assert(kThreadCount == TileDescriptor::kLabelCapacity);
    const int x = GetBlockColumn() * kTileSize + GetLaneIndex();
    const int y =
        volumes.strip.first_path_row * kTileSize + GetBlockRow() * kRowCount + GetWarpIndex();
    const TileDescriptor tile = volumes.GetTile(GetBlockColumn(), y / kTileSize);
    labels[GetThreadIndex()] =
        GetThreadIndex() < tile.label_count
            ? volumes.GetLabels(GetBlockColumn(), y / kTileSize)[GetThreadIndex()]
            : 0;
    const auto compute_cost = cost.BindPixel(min(x, cost.width - 1), min(y, cost.height - 1));
    uint8_t* output = volumes.GetCosts(tile, GetLaneIndex(), y % kTileSize);
    __syncthreads();
    for (int first_index = 0; first_index < PadLabelCount(tile.label_count); first_index += 16) {
      WordVector<4> costs{};
#pragma unroll(Cost::kUnrollFactor)
      for (int i = 0; i < 16; ++i) ShiftInByte(costs, compute_cost(labels[first_index + i]));
      StorePaddedCosts(costs, x < cost.width && y < cost.height, tile.label_count - first_index,
                       output + first_index);
    }
  }
};

// Implements `ComputeAdaptivePenalties` in one block.
template <typename Cost>
struct AdaptivePenaltyKernel {
  static constexpr int kSampleCount = CostSample::kTileCount * CostSample::kSamplesPerTile;
  static constexpr int kThreadCount = 128;

  DisparityCost<Cost> cost;
  StripVolumes volumes;  // Provides only the tiles and their labels.
  ImageSpan<const float> coarse_labels;
  SgmPenalties penalties;
  float nominal_cost;
  PenaltyTable* table;

  __device__ void operator()() const {
    __shared__ CostHistogram histogram;
    if (GetThreadIndex() <= kMaxCost) histogram[GetThreadIndex()] = 0;
    __syncthreads();
    for (int i = GetThreadIndex(); i < kSampleCount; i += kThreadCount) {
      const CostSample sample(i, volumes.column_count, volumes.row_count());
      if (sample.x >= cost.width || sample.y >= cost.height) continue;
      const int* labels = volumes.GetLabels(sample.tile_column, sample.tile_row);
      const auto compute_cost = cost.BindPixel(sample.x, sample.y);
      atomicAdd(&histogram[sample.FindMinCost(
                    coarse_labels, labels,
                    volumes.GetTile(sample.tile_column, sample.tile_row).label_count,
                    [&](int label_index) { return compute_cost(labels[label_index]); })],
                1);
    }
    __syncthreads();
    if (GetThreadIndex() >= PenaltyTable::kP2Count) return;
    const SgmPenalties scaled_penalties = ScalePenalties(penalties, histogram, nominal_cost);
    table->p2[GetThreadIndex()] =
        static_cast<uint8_t>(scaled_penalties.ComputeP2(2 * GetThreadIndex()));
    if (GetThreadIndex() == 0) table->p1 = scaled_penalties.p1;
  }
};

}  // namespace
}  // namespace relievo::gpu

namespace relievo {

template <typename Visitor>
void GpuViewCostSource::DispatchCostKind(Visitor visitor) const {
  const int width = reference_.guide.width();
  const auto visit_cost = [&]<typename Cost>(Cost cost) {
    visitor(gpu::DisparityCost<Cost>{cost, width, reference_.guide.height(), disparity_sign_});
  };
  switch (kind_) {
    case CostKind::kCensus:
      return visit_cost(gpu::CensusCost{reference_.census.pixels(), source_.census.pixels()});
    case CostKind::kLearned:
      return visit_cost(gpu::LearnedCost{reference_.descriptors.pixels(),
                                         source_.descriptors.pixels(),
                                         reference_.descriptors.width() / width});
    case CostKind::kNcc:
      return visit_cost(
          gpu::WindowCost<CostKind::kNcc>{reference_.gray.pixels(), source_.gray.pixels()});
    case CostKind::kSad:
      return visit_cost(
          gpu::WindowCost<CostKind::kSad>{reference_.gray.pixels(), source_.gray.pixels()});
    case CostKind::kSsd:
      return visit_cost(
          gpu::WindowCost<CostKind::kSsd>{reference_.gray.pixels(), source_.gray.pixels()});
    case CostKind::kLearnedAccurate:  // Rejected by `GpuBackend::MatchPair`.
      return;
  }
}

void GpuViewCostSource::ComputeCosts(const StripVolumes& volumes, int /*max_label_count*/) const {
  DispatchCostKind([&]<typename Cost>(const gpu::DisparityCost<Cost>& cost) {
    LaunchKernel(gpu::CostVolumeKernel<Cost>{cost, volumes}, volumes.column_count,
                 volumes.row_count() * kTileSize / gpu::CostVolumeKernel<Cost>::kRowCount);
  });
}

Image<PenaltyTable, Gpu> ComputeAdaptivePenalties(const GpuViewCostSource& cost_source,
                                                  const GpuSearchRanges& search_ranges,
                                                  const BasicLabelMap<Gpu>& coarse,
                                                  const SgmPenalties& penalties,
                                                  float nominal_cost) {
  Image<PenaltyTable, Gpu> table(1, 1);
  const StripVolumes volumes{search_ranges.tiles.pixels().data,
                             search_ranges.labels.pixels().data,
                             search_ranges.tiles.width(),
                             {.last_path_row = search_ranges.tiles.height() - 1}};
  cost_source.DispatchCostKind([&]<typename Cost>(const gpu::DisparityCost<Cost>& cost) {
    LaunchKernel(gpu::AdaptivePenaltyKernel<Cost>{cost, volumes, coarse.label.pixels(), penalties,
                                                  nominal_cost, table.pixels().data},
                 1);
  });
  return table;
}

}  // namespace relievo

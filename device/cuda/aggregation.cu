#include "device/cuda/scalar_highway.h"
// scalar_highway.h must precede the `-inl.h` headers.
#include "device/cuda/engine.h"
#include "device/cuda/lane_aggregator.h"
#include "stereo/internal/orientation_prior-inl.h"

// SGM path aggregation. Within a tile, path costs stay in registers. Between tiles, whose labels
// differ, they pass through shared memory.

namespace relievo::gpu {
namespace {

constexpr int kScanlineCount = ScanlineBundle::kScanlineCount;
constexpr int kLanesPerScanline = ScanlineBundle::kLanesPerScanline;
constexpr int kStepsPerLane = kTileSize / kLanesPerScanline;

struct AggregationSharedMemory {
  // The padding makes the scanlines start in different memory banks.
  static constexpr int kStride = TileDescriptor::kLabelCapacity + 32;

  // The path costs at each scanline's last pixel in the previous tile.
  alignas(16) uint8_t exit_costs[kScanlineCount][kStride];
  // The P1 terms (see `LaneAggregator`) at each scanline's first pixel in the current tile.
  alignas(16) uint8_t entry_terms[kScanlineCount][kStride];
  int labels[2][TileDescriptor::kLabelCapacity];    // Double buffer: current and previous tile.
  uint32_t p2[kScanlineCount][kTileSize + 1];       // Per step, in both 16-bit halves.
  int prior_shifts[kScanlineCount][kTileSize + 1];  // Per step, for a 2D prior.
  int entry_pixels[kScanlineCount][2];              // (x, y), for a 3D prior.
  PenaltyTable penalties;
};

// One warp per scanline bundle and path. `kSurfaceCapacity` is 0 without a prior, 1 for a 2D prior
// and `kMaxGpuPriorSurfaces` for a 3D prior.
template <int kSurfaceCapacity>
struct AggregationKernel {
  static constexpr int kThreadCount = kWarpSize;

  StripVolumes volumes;
  ImageSpan<const uint8_t> guide;
  InplaceVector<ImageSpan<const int16_t>, std::max(1, kSurfaceCapacity)> surfaces;
  PenaltyTable penalties;
  const PenaltyTable* adaptive_penalties;  // Overrides `penalties` unless null.
  int octants_per_path;

  struct TileContext {
    ScanlineBundle bundle;
    TileDescriptor tile;
    const int* labels;
    const int* previous_labels;
    int previous_label_count;
  };

  __device__ static int GetScanlineIndex() { return GetLaneIndex() / kLanesPerScanline; }

  __device__ void operator()() const {
    __shared__ AggregationSharedMemory shared;
    ScanlineBundle bundle(volumes, GetPathDirection(GetBlockRow() * octants_per_path),
                          GetBlockColumn(), GetScanlineIndex());
    if (bundle.is_finished()) return;
    if (GetLaneIndex() == 0)
      shared.penalties = adaptive_penalties != nullptr ? *adaptive_penalties : penalties;
    TileDescriptor tile = volumes.GetTile(bundle.tile_column(), bundle.tile_row());
    int prefetched_label =
        volumes.GetLabels(bundle.tile_column(), bundle.tile_row())[GetLaneIndex()];
    uint32_t min_cost = SplatU16x2(255);
    for (int parity = 0, label_count = 0; !bundle.is_finished(); parity ^= 1) {
      int* labels = shared.labels[parity];
      labels[GetLaneIndex()] = prefetched_label;
      for (int i = kWarpSize + GetLaneIndex(); i < tile.label_count; i += kWarpSize) {
        labels[i] = volumes.GetLabels(bundle.tile_column(), bundle.tile_row())[i];
      }
      const TileContext context{bundle, tile, labels, shared.labels[parity ^ 1], label_count};
      label_count = tile.label_count;
      // Prefetches the next tile, so that the load latency overlaps with the current tile.
      bundle = bundle.GetBundleAtNextTile();
      if (!bundle.is_finished()) {
        tile = volumes.GetTile(bundle.tile_column(), bundle.tile_row());
        prefetched_label =
            volumes.GetLabels(bundle.tile_column(), bundle.tile_row())[GetLaneIndex()];
      }
      __syncwarp();
      if (label_count == 0) {
        min_cost = SplatU16x2(255);
      } else if (label_count <= 4 * kLanesPerScanline) {
        AggregateTile<1>(context, shared, min_cost);
      } else if (label_count <= 8 * kLanesPerScanline) {
        AggregateTile<2>(context, shared, min_cost);
      } else if (label_count <= 16 * kLanesPerScanline) {
        AggregateTile<4>(context, shared, min_cost);
      } else {
        AggregateTile<8>(context, shared, min_cost);
      }
      __syncwarp();
    }
  }

  __device__ int GetPriorShift(PathDirection direction, int x, int y, int label) const {
    if constexpr (kSurfaceCapacity == 1)
      return ComputePriorShift(surfaces.items, direction, x, y, label).raw;
    return ComputePriorShift(surfaces, direction, x, y, label).raw;
  }

  // Fills `shared.entry_terms` by searching for each label's neighbors in the previous tile's
  // labels.
  __device__ void ComputeEntryTerms(const TileContext& context,
                                    AggregationSharedMemory& shared) const {
    constexpr int kLabelRadius = kSurfaceCapacity > 0 ? 2 : 1;
    for (int label_index = GetLaneIndex(); label_index < context.tile.label_count;
         label_index += kWarpSize) {
      const int label = context.labels[label_index];
      const int first_neighbor = FindLowerBound(context.previous_labels,
                                                context.previous_label_count, label - kLabelRadius);
      int label_offsets[2 * kLabelRadius + 1];
#pragma unroll
      for (int k = 0; k <= 2 * kLabelRadius; ++k) {
        label_offsets[k] = first_neighbor + k < context.previous_label_count
                               ? context.previous_labels[first_neighbor + k] - label
                               : 255;
      }
#pragma unroll
      for (int scanline = 0; scanline < kScanlineCount; ++scanline) {
        const int shift =
            kSurfaceCapacity == 0 ? 0
            : kSurfaceCapacity == 1
                ? shared.prior_shifts[scanline][0]
                : GetPriorShift(context.bundle.direction(), shared.entry_pixels[scanline][0],
                                shared.entry_pixels[scanline][1], label);
        int p1_term = 255;
#pragma unroll
        for (int k = 0; k <= 2 * kLabelRadius; ++k) {
          const int label_distance = std::abs(label_offsets[k] + shift);
          if (label_distance > 1) continue;
          p1_term = min(p1_term, shared.exit_costs[scanline][first_neighbor + k] +
                                     label_distance * shared.penalties.p1);
        }
        shared.entry_terms[scanline][label_index] = static_cast<uint8_t>(p1_term);
      }
    }
  }

  // Computes P2 and the prior shift for every step of the scanline that enters the tile at
  // (`x`, `y`), and the P1 terms for its first step.
  __device__ void ComputeTransitions(const TileContext& context, int x, int y,
                                     AggregationSharedMemory& shared) const {
    const auto [dx, dy] = context.bundle.direction();
    const int first_step = GetLaneIndex() % kLanesPerScanline * kStepsPerLane;
    const int last_step = context.bundle.length_px() - 1;
    Bytes intensities[kStepsPerLane + 1];
#pragma unroll
    for (int i = 0; i <= kStepsPerLane; ++i) {
      const int step = min(first_step + i - 1, last_step);
      intensities[i] = LoadBytes(guide.At(x + step * dx, y + step * dy));
      if (kSurfaceCapacity == 1 && i > 0) {
        shared.prior_shifts[GetScanlineIndex()][first_step + i - 1] =
            GetPriorShift({dx, dy}, x + step * dx, y + step * dy, 0);
      }
    }
    if (kSurfaceCapacity > 1 && first_step == 0) {
      shared.entry_pixels[GetScanlineIndex()][0] = x;
      shared.entry_pixels[GetScanlineIndex()][1] = y;
    }
    if (kSurfaceCapacity > 0) __syncwarp();
    ComputeEntryTerms(context, shared);
#pragma unroll
    for (int i = 0; i < kStepsPerLane; ++i) {
      shared.p2[GetScanlineIndex()][first_step + i] = SplatU16x2(
          LookUpByIntensityDiff(shared.penalties.p2.data(), intensities[i], intensities[i + 1])
              .raw);
    }
    __syncwarp();
  }

  // `exit_min_cost` is the scanline's minimum path cost at the exit of the previous tile on input,
  // and at the exit of this tile on output.
  template <int kWordCount>
  __device__ void AggregateTile(const TileContext& context, AggregationSharedMemory& shared,
                                uint32_t& exit_min_cost) const {
    using CostVector = WordVector<kWordCount>;
    constexpr int kPrefetchDepth = kSurfaceCapacity > 1 ? 1 : kWordCount <= 2 ? 4 : 8 / kWordCount;
    const ScanlineBundle& bundle = context.bundle;
    const PathDirection direction = bundle.direction();
    const int padded_label_count = PadLabelCount(context.tile.label_count);
    const int first_index = GetLaneIndex() % kLanesPerScanline * 4 * kWordCount;
    const int step_count = bundle.length_px();
    const int lane_step_count = first_index < padded_label_count ? step_count : 0;
    const int stride = (direction.dx + direction.dy * kTileSize) * padded_label_count;
    const uint8_t* input =
        volumes.GetCosts(context.tile, bundle.entry_x(), bundle.entry_y()) + first_index;
    uint8_t* output = const_cast<uint8_t*>(input) + volumes.GetPathOffset(GetBlockRow());
    CostVector prefetched_costs[kPrefetchDepth];
#pragma unroll
    for (int k = 0; k < kPrefetchDepth; ++k) {
      for (uint32_t& word : prefetched_costs[k].words) word = ~0U;
      if (k < lane_step_count) prefetched_costs[k] = CostVector::Load(input);
      input += stride;
    }

    const int x = bundle.tile_column() * kTileSize + bundle.entry_x();
    const int y = bundle.tile_row() * kTileSize + bundle.entry_y();
    ComputeTransitions(context, x, y, shared);
    LaneAggregator<kWordCount> aggregator(context.labels, context.tile.label_count, first_index,
                                          shared.penalties.p1);
    aggregator.SetInitialTerms(
        CostVector::Load(&shared.entry_terms[GetScanlineIndex()][first_index]),
        context.tile.label_count - first_index);
    const int max_step_count = max(__shfl_sync(kFullWarpMask, step_count, 0),
                                   __shfl_sync(kFullWarpMask, step_count, kWarpSize - 1));
    uint32_t min_cost = exit_min_cost;
    for (int first_step = 0; first_step < max_step_count; first_step += kPrefetchDepth) {
#pragma unroll
      for (int k = 0; k < kPrefetchDepth; ++k) {
        const int step = first_step + k;
        const CostVector path_costs = aggregator.AggregatePixel(
            prefetched_costs[k], shared.p2[GetScanlineIndex()][step], min_cost);
        if (step + kPrefetchDepth < lane_step_count) prefetched_costs[k] = CostVector::Load(input);
        if (step < lane_step_count) path_costs.Store(output);
        if (step + 1 == step_count) {
          path_costs.Store(&shared.exit_costs[GetScanlineIndex()][first_index]);
          exit_min_cost = min_cost;
        }
        input += stride;
        output += stride;
        if constexpr (kSurfaceCapacity == 1) {
          const int shift = shared.prior_shifts[GetScanlineIndex()][step + 1];
          aggregator.ApplyPriorShift(
              [&](int, int) { return std::pair(shift > 0 ? ~0U : 0, shift != 0 ? ~0U : 0); });
        } else if constexpr (kSurfaceCapacity > 1) {
          const int next_step = min(step + 1, step_count - 1);
          aggregator.ApplyPriorShift([&](int word, int parity) {
            std::pair masks(0U, 0U);
            for (int half = 0; half < 2; ++half) {
              const int label_index =
                  min(first_index + 4 * word + 2 * half + parity, context.tile.label_count - 1);
              const int shift =
                  GetPriorShift(direction, x + next_step * direction.dx,
                                y + next_step * direction.dy, context.labels[label_index]);
              masks.first |= shift > 0 ? 0xffffU << 16 * half : 0;
              masks.second |= shift != 0 ? 0xffffU << 16 * half : 0;
            }
            return masks;
          });
        }
      }
    }
  }
};

template <int kSurfaceCapacity>
void LaunchAggregationKernel(const GpuCostSource& cost_source, const StripVolumes& volumes,
                             const EngineOptions& options, const BasicMatchingPriors<Gpu>& priors) {
  AggregationKernel<kSurfaceCapacity> kernel{volumes,
                                             cost_source.GetGuideImage().pixels(),
                                             {},
                                             {},
                                             priors.penalties,
                                             8 / options.path_count};
  if (priors.penalties == nullptr) kernel.penalties = MakePenaltyTable(options.penalties);
  if (kSurfaceCapacity > 0) {
    for (const auto& surface : priors.orientation->surfaces) kernel.surfaces.Add(surface.pixels());
  }
  LaunchKernel(kernel, ScanlineBundle::GetMaxBundleCount(volumes, options.path_count == 8),
               options.path_count);
}

}  // namespace
}  // namespace relievo::gpu

namespace relievo {

void AggregatePaths(const GpuCostSource& cost_source, const StripVolumes& volumes,
                    const EngineOptions& options, const BasicMatchingPriors<Gpu>& priors) {
  using namespace gpu;
  const size_t surface_count =
      priors.orientation != nullptr ? priors.orientation->surfaces.size() : 0;
  (surface_count == 0 ? LaunchAggregationKernel<0>
   : surface_count == 1
       ? LaunchAggregationKernel<1>
       : LaunchAggregationKernel<kMaxGpuPriorSurfaces>)(cost_source, volumes, options, priors);
}

}  // namespace relievo

#include "device/cuda/scalar_highway.h"
// scalar_highway.h must precede the `-inl.h` headers.
#include "device/cuda/mvs_kernels.h"
#include "device/cuda/packed.h"
#include "mvs/internal/refine-inl.h"
#include "mvs/internal/warp-inl.h"
#include "stereo/internal/window_cost-inl.h"

// A block processes one tile. It warps the source image into shared memory, and each thread
// correlates the windows of four pixels of a column, with the reference intensities in registers.

namespace relievo {
namespace {

using gpu::Floats;
using gpu::Floats3;
using gpu::kWindowSize;
using gpu::ReferenceWindow;
using gpu::Splat;

constexpr int kSweepRowsPerThread = 4;
constexpr int kSweepThreadCount = kTileSize * kTileSize / kSweepRowsPerThread;
constexpr int kWarpedPixelCount = kPaddedTileSize * kPaddedTileSize;

// The CUDA counterpart of `TileWarper`. All threads of a block share the work.
class BlockTileWarper {
 public:
  __device__ BlockTileWarper(const SourceImageRef& source, const ImageSpan<const float>& surface,
                             int left, int top)
      : source_(source) {
#pragma unroll
    for (int k = 0; k < kPixelsPerThread; ++k) {
      const int i = min(GetThreadIndex() + k * kSweepThreadCount, kWarpedPixelCount - 1);
      const int x = left - kWindowRadius + i % kPaddedTileSize;
      const int y = top - kWindowRadius + i / kPaddedTileSize;
      projections_[k] = gpu::ProjectToSource(source.transfer, gpu::GetColumnIndices(x),
                                             gpu::GetColumnIndices(y), Splat(surface(x, y)));
    }
  }

  // `warped` is complete after the next `__syncthreads`.
  __device__ void WarpTile(float inverse_depth_offset, float* warped) const {
    const Floats3 translation =
        gpu::ScaleVector(gpu::Splat3(source_.transfer.epipole), Splat(inverse_depth_offset));
#pragma unroll
    for (int k = 0; k < kPixelsPerThread; ++k) {
      const int i = GetThreadIndex() + k * kSweepThreadCount;
      if (k + 1 == kPixelsPerThread && i >= kWarpedPixelCount) break;
      warped[i] = gpu::SampleQuads(source_.quads, {projections_[k].x + translation.x,
                                                   projections_[k].y + translation.y,
                                                   projections_[k].z + translation.z})
                      .raw;
    }
  }

 private:
  static constexpr int kPixelsPerThread =
      (kWarpedPixelCount + kSweepThreadCount - 1) / kSweepThreadCount;

  const SourceImageRef& source_;
  Floats3 projections_[kPixelsPerThread];
};

// Holds the reference windows of one thread's pixels.
class ColumnCorrelator {
 public:
  __device__ ColumnCorrelator(const ImageSpan<const float>& gray, int left, int top) {
    const PaddedTile tile =
        GetPaddedTile(gray, left + GetLaneIndex(), top + GetWarpIndex() * kSweepRowsPerThread);
#pragma unroll
    for (int i = 0; i < kPaddedRowCount * kWindowSize; ++i) {
      reference_[i / kWindowSize][i % kWindowSize] =
          Splat(tile.data[i / kWindowSize * tile.stride + i % kWindowSize]);
    }
    SumMoments([&](int y, int x) { return reference_[y][x]; },
               [&](int row, const Floats* moments) {
                 windows_[row] = ReferenceWindow::FromMoments(moments);
               });
  }

  // Calls `callback(row, reference_window, moments)` for each pixel of this thread.
  template <typename Callback>
  __device__ void CorrelateTile(const float* warped, Callback callback) const {
    const float* origin =
        warped + GetWarpIndex() * kSweepRowsPerThread * kPaddedTileSize + GetLaneIndex();
    SumMoments([&](int y, int x) { return Splat(origin[y * kPaddedTileSize + x]); },
               [&](int row, const Floats* moments) { callback(row, windows_[row], moments); });
  }

 private:
  static constexpr int kPaddedRowCount = kSweepRowsPerThread + 2 * kWindowRadius;

  template <typename PixelLoader, typename Callback>
  __device__ void SumMoments(PixelLoader load_pixel, Callback callback) const {
    Floats row_moments[kPaddedRowCount][3];
#pragma unroll
    for (int y = 0; y < kPaddedRowCount; ++y) {
      for (Floats& moment : row_moments[y]) moment = Splat(-0.0F);
#pragma unroll
      for (int x = 0; x < kWindowSize; ++x) {
        gpu::AccumulateMoments(reference_[y][x], load_pixel(y, x), row_moments[y]);
      }
    }
#pragma unroll
    for (int y = 0; y < kSweepRowsPerThread; y += 2) {
      Floats upper_moments[3], lower_moments[3];
      gpu::SumAdjacentWindows<3>(row_moments + y, upper_moments, lower_moments);
      callback(y, upper_moments);
      callback(y + 1, lower_moments);
    }
  }

  Floats reference_[kPaddedRowCount][kWindowSize];
  ReferenceWindow windows_[kSweepRowsPerThread];
};

// The labels of a tile are distributed over `blocks_per_tile` blocks, in groups of 16.
struct SweepKernel {
  static constexpr int kThreadCount = kSweepThreadCount;

  StripVolumes volumes;
  ImageSpan<const float> gray, surface;
  SourceImageRef source;
  int blocks_per_tile;

  __device__ void operator()() const {
    __shared__ float warped[2][kWarpedPixelCount];  // Double-buffered.
    const int tile_column = GetBlockColumn() / blocks_per_tile;
    const int tile_row = volumes.strip.first_path_row + GetBlockRow();
    const TileDescriptor tile = volumes.GetTile(tile_column, tile_row);
    int group_begin = GetBlockColumn() % blocks_per_tile * 16;
    if (group_begin >= PadLabelCount(tile.label_count)) return;
    const int left = tile_column * kTileSize, top = tile_row * kTileSize;
    const int* labels = volumes.GetLabels(tile_column, tile_row);
    const ColumnCorrelator correlator(gray, left, top);
    const BlockTileWarper warper(source, surface, left, top);
    for (; group_begin < PadLabelCount(tile.label_count); group_begin += 16 * blocks_per_tile) {
      const int lane_label = group_begin + GetLaneIndex() < tile.label_count
                                 ? labels[group_begin + GetLaneIndex()]
                                 : 0;
      WordVector<4> packed_costs[kSweepRowsPerThread] = {};
#pragma unroll 1
      for (int i = 0; i < 16; ++i) {
        int costs[kSweepRowsPerThread] = {};
        if (group_begin + i < tile.label_count) {
          const int label = __shfl_sync(kFullWarpMask, lane_label, i);
          warper.WarpTile(static_cast<float>(label) * source.inverse_depth_step, warped[i % 2]);
          __syncthreads();
          correlator.CorrelateTile(
              warped[i % 2], [&](int row, ReferenceWindow window, const Floats* moments) {
                costs[row] = gpu::hn::NearestInt(window.ComputeCost(moments)).raw;
              });
        }
        for (int row = 0; row < kSweepRowsPerThread; ++row) {
          ShiftInByte(packed_costs[row], costs[row]);
        }
      }
#pragma unroll
      for (int row = 0; row < kSweepRowsPerThread; ++row) {
        const int y = GetWarpIndex() * kSweepRowsPerThread + row;
        StorePaddedCosts(packed_costs[row], gray.Contains(left + GetLaneIndex(), top + y),
                         tile.label_count - group_begin,
                         volumes.GetCosts(tile, GetLaneIndex(), y) + group_begin);
      }
    }
  }
};

struct RefineKernel {
  static constexpr int kThreadCount = kSweepThreadCount;

  RefineKernelArgs args;

  __device__ void operator()() const {
    __shared__ float warped[3][kWarpedPixelCount];  // At offsets of -delta, 0 and +delta.
    const int left = GetBlockColumn() * kTileSize, top = GetBlockRow() * kTileSize;
    const ColumnCorrelator correlator(args.gray, left, top);
    gpu::NccParabola parabolas[kSweepRowsPerThread] = {};
    for (const SourceImageRef& source : args.sources) {
      const float delta = gpu::kFiniteDifferencePx * source.inverse_depth_step;
      const BlockTileWarper warper(source, args.surface, left, top);
      __syncthreads();
      for (int i = 0; i < 3; ++i) warper.WarpTile(static_cast<float>(i - 1) * delta, warped[i]);
      __syncthreads();
      Floats ncc[kSweepRowsPerThread][3];
#pragma unroll
      for (int i = 0; i < 3; ++i) {
        correlator.CorrelateTile(warped[i],
                                 [&](int row, ReferenceWindow window, const Floats* moments) {
                                   ncc[row][i] = window.ComputeCorrelation(moments);
                                 });
      }
#pragma unroll
      for (int row = 0; row < kSweepRowsPerThread; ++row) {
        parabolas[row].AddSource(ncc[row][0], ncc[row][1], ncc[row][2],
                                 Splat(args.max_update / delta));
      }
    }
#pragma unroll
    for (int row = 0; row < kSweepRowsPerThread; ++row) {
      const int x = left + GetLaneIndex(), y = top + GetWarpIndex() * kSweepRowsPerThread + row;
      if (args.output.Contains(x, y)) parabolas[row].StoreNewtonStep(args, x, y);
    }
  }
};

}  // namespace

void GpuSweepCosts::ComputeCosts(const StripVolumes& volumes, int max_label_count) const {
  const int blocks_per_tile = std::min(PadLabelCount(max_label_count) / 16, 6);
  LaunchKernel(SweepKernel{volumes, gray_, surface_, source_, blocks_per_tile},
               volumes.column_count * blocks_per_tile, volumes.row_count());
}

void RunKernel(Gpu /*backend*/, const RefineKernelArgs& args) {
  LaunchKernel(RefineKernel{args}, CountTiles(args.output.width), CountTiles(args.output.height));
}

}  // namespace relievo

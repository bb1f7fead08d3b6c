#include "device/cuda/scalar_highway.h"
// scalar_highway.h must precede the `-inl.h` headers.
#include "device/cuda/mvs_kernels.h"
#include "mvs/internal/patch_optimizer-inl.h"

namespace relievo {
namespace {

// A block compacts the proposals of one tile into a list, so that no lane of a warp is idle during
// the optimization.
struct PatchKernel {
  static constexpr int kThreadCount = 128;
  static constexpr int kRowCount = 16;

  PatchRound round;

  struct Proposal {
    int x, y;
    PatchPlane<float> initial_plane;
  };

  __device__ void operator()() const {
    __shared__ Proposal proposals[kRowCount * kWarpSize];
    __shared__ int proposal_count;
    if (GetThreadIndex() == 0) proposal_count = 0;
    __syncthreads();
    // The seed round visits every pixel; later rounds visit one checkerboard color.
    const bool is_seed_round = round.index == PatchRound::kSeedRoundIndex;
    for (int i = GetThreadIndex(); i < kRowCount * kWarpSize / (is_seed_round ? 1 : 2);
         i += kThreadCount) {
      const int pixel_index = is_seed_round ? i : 2 * i;
      Proposal proposal{GetBlockColumn() * kWarpSize + pixel_index % kWarpSize,
                        GetBlockRow() * kRowCount + pixel_index / kWarpSize};
      if (!is_seed_round) proposal.x += (proposal.y + round.index + 1) & 1;
      if (round.remaining_attempts.Contains(proposal.x, proposal.y) &&
          (is_seed_round || round.CanExpandInto(proposal.x, proposal.y)) &&
          round.ProposePatch(proposal.x, proposal.y, proposal.initial_plane)) {
        proposals[atomicAdd(&proposal_count, 1)] = proposal;
      }
    }
    __syncthreads();
    for (int i = GetThreadIndex(); i < proposal_count; i += kThreadCount) {
      const auto [x, y, initial_plane] = proposals[i];
      PatchPlane<gpu::Floats> plane{gpu::Splat(initial_plane.inverse_depth),
                                    gpu::Splat(initial_plane.slope_x),
                                    gpu::Splat(initial_plane.slope_y)};
      const gpu::Floats score =
          gpu::OptimizePatch(round, gpu::GetColumnIndices(x), gpu::GetColumnIndices(y), plane);
      round.UpdatePatch(x, y, initial_plane.inverse_depth,
                        {plane.inverse_depth.raw, plane.slope_x.raw, plane.slope_y.raw},
                        static_cast<int>(score.raw));
    }
  }
};

}  // namespace

void RunKernel(Gpu /*backend*/, const PatchRound& round) {
  LaunchKernel(
      PatchKernel{round}, CountTiles(round.remaining_attempts.width),
      (round.remaining_attempts.height + PatchKernel::kRowCount - 1) / PatchKernel::kRowCount);
}

}  // namespace relievo

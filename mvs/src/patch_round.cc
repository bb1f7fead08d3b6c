#include "mvs/internal/patch_round.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "mvs/src/patch_round.cc"
#include <hwy/foreach_target.h>

#include "mvs/internal/patch_optimizer-inl.h"

HWY_BEFORE_NAMESPACE();
namespace relievo::HWY_NAMESPACE {

// Buffers the proposals of scattered pixels, and optimizes them one full SIMD vector at a time.
class PatchBatch {
 public:
  explicit PatchBatch(const PatchRound& round) : round_(round) {}

  void AddPixel(int x, int y) {
    PatchPlane<float> plane{};
    if (!round_.ProposePatch(x, y, plane)) return;
    x_[count_] = static_cast<float>(x);
    y_[count_] = static_cast<float>(y);
    initial_planes_.inverse_depth[count_] = plane.inverse_depth;
    initial_planes_.slope_x[count_] = plane.slope_x;
    initial_planes_.slope_y[count_] = plane.slope_y;
    if (++count_ == kFloatLanes) Flush();
  }

  HWY_NOINLINE void Flush() {
    if (count_ == 0) return;
    PatchPlane<Floats> planes{LoadFloats(initial_planes_.inverse_depth.data()),
                              LoadFloats(initial_planes_.slope_x.data()),
                              LoadFloats(initial_planes_.slope_y.data())};
    LaneArray scores;
    PatchPlane<LaneArray> optimized;
    StoreFloats(OptimizePatch(round_, LoadFloats(x_.data()), LoadFloats(y_.data()), planes),
                scores.data());
    StoreFloats(planes.inverse_depth, optimized.inverse_depth.data());
    StoreFloats(planes.slope_x, optimized.slope_x.data());
    StoreFloats(planes.slope_y, optimized.slope_y.data());
    for (int i = 0; i < count_; ++i) {
      round_.UpdatePatch(static_cast<int>(x_[i]), static_cast<int>(y_[i]),
                         initial_planes_.inverse_depth[i],
                         {optimized.inverse_depth[i], optimized.slope_x[i], optimized.slope_y[i]},
                         static_cast<int>(scores[i]));
    }
    count_ = 0;
  }

 private:
  using LaneArray = std::array<float, kFloatLanes>;

  const PatchRound& round_;
  LaneArray x_{}, y_{};
  PatchPlane<LaneArray> initial_planes_{};
  int count_ = 0;
};

void ExpandPatchesInRows(const PatchRound& shared_round, int begin_row, int end_row) {
  // The compiler can prove that stores do not alias a local copy.
  const PatchRound round = shared_round;
  const int width = round.remaining_attempts.width;
  PatchBatch batch(shared_round);
  std::vector<uint8_t> mask_storage(width);
  uint8_t* candidate_mask = mask_storage.data();
  for (int y = begin_row; y < end_row; ++y) {
    if (round.index == PatchRound::kSeedRoundIndex) {
      for (int x = 0; x < width; ++x) batch.AddPixel(x, y);
      continue;
    }
    for (int x = 0; x < width; ++x) {
      candidate_mask[x] = (x + y + round.index) & 1 & int{round.CanExpandInto(x, y)};
    }
    for (uint8_t* cursor = candidate_mask;
         (cursor = static_cast<uint8_t*>(std::memchr(cursor, 1, candidate_mask + width - cursor)));
         ++cursor) {
      batch.AddPixel(static_cast<int>(cursor - candidate_mask), y);
    }
  }
  batch.Flush();
}

}  // namespace relievo::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace relievo {

HWY_EXPORT(ExpandPatchesInRows);

void RunKernel(Cpu /*backend*/, const PatchRound& round) {
  constexpr int kRowsPerTask = 32;
  const int height = round.remaining_attempts.height;
  ParallelFor((height + kRowsPerTask - 1) / kRowsPerTask, [&](int task_index) {
    HWY_DYNAMIC_DISPATCH(ExpandPatchesInRows)(round, task_index * kRowsPerTask,
                                              std::min(height, (task_index + 1) * kRowsPerTask));
  });
}

}  // namespace relievo
#endif

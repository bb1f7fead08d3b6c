#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "relievo/core/host_device.h"
#include "relievo/core/inplace_vector.h"
#include "relievo/mvs/merge.h"
#include "relievo/mvs/source_image_ref.h"

// One round of patch expansion, as in PMVS with cells of one pixel. This file proposes and accepts
// patches; patch_optimizer-inl.h optimizes them.

namespace relievo {

// The center and normal of a patch, as the inverse depth at its pixel and the change per pixel.
template <typename T>
struct PatchPlane {
  T inverse_depth, slope_x, slope_y;
};

struct PatchRound {
  // A new patch is initialized from a parent patch at a distance of 1 px or of this value. The
  // value is odd, so that every parent has the opposite checkerboard color.
  static constexpr int kFarParentDistancePx = 5;
  static constexpr int kSeedRoundIndex = 1;  // The first round verifies seeds; later rounds expand.
  static constexpr uint8_t kUnscoredConfidence = 1;  // Marks a seed that has no confidence yet.

  ImageSpan<const float> gray;
  InplaceVector<SourceImageRef, kMaxSourceCount> sources;
  float inverse_depth_step;  // Moves a typical correspondence by 1 px.
  float min_inverse_depth;
  int index;  // The index of this round, starting at `kSeedRoundIndex`.
  ImageSpan<float> inverse_depth, slope_x, slope_y;
  ImageSpan<uint8_t> confidence;          // 0 where there is no patch.
  ImageSpan<uint8_t> score;               // Multi-view NCC, scaled to [0, 255].
  ImageSpan<uint8_t> remaining_attempts;  // Expansions that may still be tried at each pixel.
  // The index of the round that accepted the patch, or 0. Needs a margin of `kFarParentDistancePx`.
  ImageSpan<uint8_t> creation_round;

  // Only patches of the last two rounds are parents, so each is expanded once into each neighbor.
  constexpr uint8_t GetMinParentRound() const { return std::max(+kSeedRoundIndex, index - 2); }

  // Branch-free, so that a loop over a row vectorizes.
  constexpr bool CanExpandInto(int x, int y) const {
    const uint8_t* center = creation_round.At(x, y);
    uint8_t max_round = 0;
    for (const ptrdiff_t stride : {ptrdiff_t{1}, creation_round.stride}) {
      max_round = std::max(max_round, std::max(std::max(center[stride], center[-stride]),
                                               std::max(center[kFarParentDistancePx * stride],
                                                        center[-kFarParentDistancePx * stride])));
    }
    return (max_round >= GetMinParentRound()) & (remaining_attempts(x, y) > 0);
  }

  // Returns whether a patch should be optimized at (`x`, `y`), and if so sets `initial_plane`.
  RELIEVO_HOST_DEVICE bool ProposePatch(int x, int y, PatchPlane<float>& initial_plane) const {
    if (index == kSeedRoundIndex) {
      initial_plane = {inverse_depth(x, y), slope_x(x, y), slope_y(x, y)};
      return remaining_attempts(x, y) > 0 && confidence(x, y) > 0;
    }
    int best_score = 0;
    for (int i = 0; i < 8; ++i) {
      const int offset_px = (i < 4 ? 1 : kFarParentDistancePx) * (i % 2 == 0 ? 1 : -1);
      const int dx = i % 4 < 2 ? offset_px : 0, dy = offset_px - dx;
      const int parent_x = x - dx, parent_y = y - dy;
      if (creation_round(parent_x, parent_y) < GetMinParentRound() ||
          score(parent_x, parent_y) <= best_score) {
        continue;
      }
      const float extrapolated = inverse_depth(parent_x, parent_y) +
                                 slope_x(parent_x, parent_y) * static_cast<float>(dx) +
                                 slope_y(parent_x, parent_y) * static_cast<float>(dy);
      const bool is_duplicate =
          confidence(x, y) > 0 && std::abs(extrapolated - inverse_depth(x, y)) < inverse_depth_step;
      if (is_duplicate) continue;
      best_score = score(parent_x, parent_y);
      initial_plane = {extrapolated, slope_x(parent_x, parent_y), slope_y(parent_x, parent_y)};
    }
    return best_score > 0;
  }

  // Stores the optimized `plane` at (`x`, `y`) if it passes the acceptance tests. `new_score` is 0
  // if the patch is visible in no source view.
  RELIEVO_HOST_DEVICE void UpdatePatch(int x, int y, float initial_inverse_depth,
                                       PatchPlane<float> plane, int new_score) const {
    constexpr int kMinExpansionScore = 20;
    constexpr int kMinScoreGain = 10;
    // The last term is PMVS's depth discontinuity test against the parent's plane.
    const bool is_valid =
        new_score > 0 && plane.inverse_depth > min_inverse_depth &&
        std::abs(plane.inverse_depth - initial_inverse_depth) < 2 * inverse_depth_step;
    if (index > kSeedRoundIndex) {
      --remaining_attempts(x, y);
      if (!is_valid || new_score < kMinExpansionScore || new_score <= score(x, y) + kMinScoreGain)
        return;
    } else if (!is_valid) {
      confidence(x, y) = 0;
      return;
    }
    if (index > kSeedRoundIndex || confidence(x, y) == kUnscoredConfidence)
      confidence(x, y) = std::min(255, new_score * 5 / 2);
    inverse_depth(x, y) = plane.inverse_depth;
    slope_x(x, y) = plane.slope_x;
    slope_y(x, y) = plane.slope_y;
    score(x, y) = new_score;
    creation_round(x, y) = index;
  }
};

void RunKernel(Cpu backend, const PatchRound& round);

}  // namespace relievo

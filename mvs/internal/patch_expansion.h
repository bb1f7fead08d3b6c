#pragma once

#include <cmath>
#include <utility>

#include "mvs/internal/patch_round.h"
#include "relievo/mvs/local_planes.h"
#include "relievo/mvs/sweep.h"

namespace relievo {

// At most one planar patch per pixel of a reference view.
template <typename Backend>
struct BasicPatchMap {
  BasicLocalPlanes<Backend> planes;
  Image<uint8_t, Backend> confidence;  // 0 where there is no patch.
};
using PatchMap = BasicPatchMap<Cpu>;

// Verifies the seeds in `patches` that have a low confidence or lie near a discontinuity or a hole.
// Then expands all remaining seeds into neighboring pixels for `round_count` rounds, alternating
// between the two colors of a checkerboard.
template <typename Backend>
void ExpandPatches(const BasicReferenceImage<Backend>& reference,
                   NonDeducedSpan<BasicSourceImage<Backend>> sources, float inverse_depth_step,
                   float min_inverse_depth, int round_count, BasicPatchMap<Backend>& patches) {
  const int width = patches.confidence.width(), height = patches.confidence.height();
  Image<uint8_t, Backend> score_image(width, height), attempt_image(width, height);
  constexpr int kMarginPx = PatchRound::kFarParentDistancePx;
  Image<uint8_t, Backend> round_image(width + 2 * kMarginPx, height + 2 * kMarginPx, 0);
  PatchRound round{
      reference.gray.pixels(),
      {},
      inverse_depth_step,
      min_inverse_depth,
      PatchRound::kSeedRoundIndex,
      patches.planes.inverse_depth.pixels(),
      patches.planes.slope_x.pixels(),
      patches.planes.slope_y.pixels(),
      patches.confidence.pixels(),
      score_image.pixels(),
      attempt_image.pixels(),
      {round_image.pixels().At(kMarginPx, kMarginPx), width, height, round_image.width()}};
  for (const BasicSourceImage<Backend>& source : sources) round.sources.Add(source.ToRef());

  const ImageSpan<const float> inverse_depth = round.inverse_depth, slope_x = round.slope_x,
                               slope_y = round.slope_y;
  const ImageSpan<uint8_t> confidence = round.confidence, score = round.score,
                           remaining_attempts = round.remaining_attempts,
                           creation_round = round.creation_round;
  constexpr int kMinFixedConfidence = 200, kEdgeRadiusPx = 3, kMaxAttemptCount = 3;
  const float discontinuity_threshold = 1.5F * inverse_depth_step;
  Backend::ForEachPixel(width, height, [=] RELIEVO_DEVICE_LAMBDA(int x, int y) {
    // A fixed seed is expanded, but neither verified nor replaced.
    bool is_fixed = confidence(x, y) >= kMinFixedConfidence;
    for (int i = 0; i < 4 && is_fixed; ++i) {
      const int dx = i % 2 == 0 ? kEdgeRadiusPx : -kEdgeRadiusPx;
      const int dy = i < 2 ? kEdgeRadiusPx : -kEdgeRadiusPx;
      if (!inverse_depth.Contains(x + dx, y + dy)) continue;
      const float extrapolated = inverse_depth(x, y) + slope_x(x, y) * static_cast<float>(dx) +
                                 slope_y(x, y) * static_cast<float>(dy);
      is_fixed = confidence(x + dx, y + dy) > 0 &&
                 std::abs(inverse_depth(x + dx, y + dy) - extrapolated) < discontinuity_threshold;
    }
    score(x, y) = is_fixed ? 255 : 0;
    creation_round(x, y) = is_fixed ? PatchRound::kSeedRoundIndex : 0;
    remaining_attempts(x, y) = is_fixed ? 0 : kMaxAttemptCount;
  });
  for (; round.index <= PatchRound::kSeedRoundIndex + round_count; ++round.index) {
    RunKernel(Backend(), round);
  }
}

// Replaces each independently optimized patch by a plane fitted to its neighborhood.
template <typename Backend>
void SmoothPatches(float inverse_depth_step, BasicPatchMap<Backend>& patches) {
  const ImageSpan<const uint8_t> confidence = patches.confidence.pixels();
  Image<float, Backend> weight_image(confidence.width, confidence.height);
  const ImageSpan<float> weight = weight_image.pixels();
  Backend::ForEachPixel(weight.width, weight.height, [=] RELIEVO_DEVICE_LAMBDA(int x, int y) {
    weight(x, y) = confidence(x, y);
  });
  const PaddedImage<float, Backend> zero_slant(
      Image<float, Backend>(weight.width, weight.height, 0), 1);
  patches.planes =
      FitLocalPlanes(patches.planes.inverse_depth, weight_image, zero_slant, inverse_depth_step, 1);
}

template <typename Backend>
BasicDepthMap<Backend> ToDepthMap(BasicPatchMap<Backend> patches, const PinholeCamera& camera) {
  Image<PackedNormal, Backend> normals = ComputeNormals(patches.planes, camera);
  const ImageSpan<float> depth = patches.planes.inverse_depth.pixels();  // Inverted in place.
  const ImageSpan<uint8_t> confidence = patches.confidence.pixels();
  Backend::ForEachPixel(camera.width, camera.height, [=] RELIEVO_DEVICE_LAMBDA(int x, int y) {
    depth(x, y) = confidence(x, y) > 0 ? 1 / depth(x, y) : 0;
  });
  return {std::move(patches.planes.inverse_depth), std::move(patches.confidence),
          std::move(normals)};
}

}  // namespace relievo

#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "relievo/mvs/slant_prior.h"
#include "relievo/stereo/gradient_integration.h"

namespace relievo {

template <typename Backend>
Image<float, Backend> ComputeSlantSurface(const BasicMergedDepth<Backend>& depth,
                                          float inverse_depth_step) {
  // The central difference must span the staircase artifacts of a sweep on a steep slope.
  constexpr int kRadiusPx = 2;
  constexpr float kMaxLabelsPerPixel = 2;  // A steeper slope is a depth discontinuity.
  const ImageSpan<const float> inverse_depth = depth.inverse_depth.pixels();
  const ImageSpan<const uint8_t> confidence = depth.confidence.pixels();
  Image<WeightedGradient, Backend> gradients(
      (inverse_depth.width + kSlantCellSizePx - 1) / kSlantCellSizePx,
      (inverse_depth.height + kSlantCellSizePx - 1) / kSlantCellSizePx);
  const ImageSpan<WeightedGradient> cells = gradients.pixels();
  Backend::ForEachPixel(cells.width, cells.height, [=] RELIEVO_DEVICE_LAMBDA(int column, int row) {
    const auto accumulate_slope = [&](int x, int y, int dx, int dy, float& slope_sum,
                                      float& weight_sum) {
      const float slope =
          (inverse_depth(x + dx, y + dy) - inverse_depth(x - dx, y - dy)) / (2 * kRadiusPx);
      const float min_confidence =
          static_cast<float>(std::min(confidence(x + dx, y + dy), confidence(x - dx, y - dy))) /
          255;
      const float weight = std::abs(slope) < kMaxLabelsPerPixel * inverse_depth_step
                               ? min_confidence * min_confidence / 2
                               : 0;
      slope_sum += weight * slope * kSlantCellSizePx;
      weight_sum += weight;
    };
    WeightedGradient gradient{};
    for (int y = row * kSlantCellSizePx; y < (row + 1) * kSlantCellSizePx; ++y) {
      for (int x = column * kSlantCellSizePx + y % 2; x < (column + 1) * kSlantCellSizePx; x += 2) {
        if (x < kRadiusPx || y < kRadiusPx || !inverse_depth.Contains(x + kRadiusPx, y + kRadiusPx))
          continue;
        accumulate_slope(x, y, kRadiusPx, 0, gradient.dx, gradient.dx_weight);
        accumulate_slope(x, y, 0, kRadiusPx, gradient.dy, gradient.dy_weight);
      }
    }
    cells(column, row) = gradient;
  });
  return IntegrateGradients(std::move(gradients));
}

}  // namespace relievo

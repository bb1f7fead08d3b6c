#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <concepts>

#include "relievo/stereo/priors.h"
#include "stereo/internal/plane_ransac.h"

// Defines the templates that relievo/stereo/priors.h declares, for each backend to instantiate.

namespace relievo {

template <typename Backend>
BasicPriorSurfaces<Backend> FitPlaneSurfaces(const BasicLabelMap<Backend>& coarse, int width,
                                             int height, int layer_count) {
  constexpr int kCellSize = 8;  // In coarse pixels. All pixels of a cell use the same plane.
  constexpr float kMinScore = 0.25F;
  using PlaneScores = std::array<float, kMaxPlaneCount>;
  using TopTwoPlanes = std::array<LabelPlane, 2>;
  const ImageSpan<const float> labels = coarse.label.pixels();
  Image<LabelPlanes, Backend> plane_buffer(1, 1);
  LabelPlanes* planes = plane_buffer.pixels().data;
  Backend::template RunInThreadBlock<PlaneRansac::SharedMemory>(PlaneRansac(labels, planes));

  // Scores each plane in each cell, on 4 sample pixels.
  const int column_count = (labels.width + kCellSize - 1) / kCellSize;
  const int row_count = (labels.height + kCellSize - 1) / kCellSize;
  Image<PlaneScores, Backend> score_buffer(column_count, row_count);
  const ImageSpan<PlaneScores> scores = score_buffer.pixels();
  Backend::ForEachPixel(
      column_count * kMaxPlaneCount, row_count, [=] RELIEVO_DEVICE_LAMBDA(int index, int row) {
        const int column = index / kMaxPlaneCount, plane_index = index % kMaxPlaneCount;
        float score_sum = 0, sample_count = 1e-6F;
        for (int i = 0; i < 4 && plane_index < planes->count; ++i) {
          const int x = column * kCellSize + i % 2 * kCellSize / 2,
                    y = row * kCellSize + i / 2 * kCellSize / 2;
          if (!labels.Contains(x, y)) continue;
          score_sum += (*planes)[plane_index].ComputeScore(
              static_cast<float>(x), static_cast<float>(y), ReplaceNanWithOutlier(labels(x, y)));
          ++sample_count;
        }
        scores(column, row)[plane_index] = score_sum / sample_count;
      });

  // Selects the 2 best planes of each cell, with scores smoothed over the 4 neighboring cells.
  Image<TopTwoPlanes, Backend> top_plane_buffer(column_count, row_count);
  const ImageSpan<TopTwoPlanes> top_planes = top_plane_buffer.pixels();
  Backend::ForEachPixel(column_count, row_count, [=] RELIEVO_DEVICE_LAMBDA(int x, int y) {
    float best_score = 0, second_score = 0;
    int best_index = 0, second_index = 0;
    for (int i = 0; i < kMaxPlaneCount; ++i) {
      const float score =
          (4 * scores(x, y)[i] + scores.AtClamped(x - 1, y)[i] + scores.AtClamped(x + 1, y)[i] +
           scores.AtClamped(x, y - 1)[i] + scores.AtClamped(x, y + 1)[i]) /
          8;
      if (score > second_score) second_index = score > best_score ? best_index : i;
      if (score > best_score) best_index = i;
      second_score = std::max(second_score, std::min(best_score, score));
      best_score = std::max(best_score, score);
    }
    const LabelPlane invalid_plane{0, 0, NAN};
    top_planes(x, y) = {best_score < kMinScore ? invalid_plane : (*planes)[best_index],
                        second_score < kMinScore / 3 ? invalid_plane : (*planes)[second_index]};
  });

  BasicPriorSurfaces<Backend> surfaces;
  for (int layer = 0; layer < std::min(layer_count, 2); ++layer) {
    const ImageSpan<float> surface = surfaces.emplace_back(width, height).pixels();
    // Each kernel call fills a horizontal span within one cell.
    constexpr int kSpanWidth = std::same_as<Backend, Cpu> ? 2 * kCellSize : 1;
    Backend::ForEachPixel(
        (width + kSpanWidth - 1) / kSpanWidth, height,
        [=] RELIEVO_DEVICE_LAMBDA(int span_index, int y) {
          // Fine pixel x is centered at (x - 0.5) / 2 in the coarse image, and its label is
          // doubled.
          const LabelPlane plane =
              top_planes(span_index * kSpanWidth / (2 * kCellSize), y / (2 * kCellSize))[layer];
          const float row_intercept = 2 * plane.intercept +
                                      plane.slope_y * (static_cast<float>(y) - 0.5F) -
                                      0.5F * plane.slope_x;
          for (int x = span_index * kSpanWidth; x < std::min(width, (span_index + 1) * kSpanWidth);
               ++x) {
            surface(x, y) = row_intercept + plane.slope_x * static_cast<float>(x);
          }
        });
  }
  return surfaces;
}

template <typename Backend>
BasicOrientationPrior<Backend> ToOrientationPrior(const BasicPriorSurfaces<Backend>& surfaces) {
  constexpr float kMaxAbsLabel = 8000;  // Keeps the difference of 2 labels within int16_t.
  constexpr int kInvalidLabel = OrientationPrior::kInvalidLabel;
  BasicOrientationPrior<Backend> prior;
  for (const Image<float, Backend>& surface : surfaces) {
    Image<int16_t, Backend> rounded_surface(surface.width(), surface.height());
    const ImageSpan<const float> input = surface.pixels();
    const ImageSpan<int16_t> output = rounded_surface.pixels();
    Backend::ForEachPixel(output.width, output.height, [=] RELIEVO_DEVICE_LAMBDA(int x, int y) {
      // The bias makes the value positive, so that the cast rounds down.
      const float biased_label =
          std::abs(input(x, y)) < kMaxAbsLabel ? input(x, y) + 0.5F - kInvalidLabel : 0;
      output(x, y) = static_cast<int16_t>(static_cast<int>(biased_label) + kInvalidLabel);
    });
    prior.surfaces.emplace_back(rounded_surface, 1);
  }
  return prior;
}

}  // namespace relievo

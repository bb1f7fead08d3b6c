#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "relievo/core/hash.h"
#include "relievo/core/host_device.h"
#include "relievo/core/image_span.h"
#include "relievo/core/inplace_vector.h"

namespace relievo {

// label = slope_x * x + slope_y * y + intercept
struct LabelPlane {
  // In labels. It must cover the staircase artifacts of SGM on textureless slanted surfaces.
  static constexpr float kInlierThreshold = 1;

  float slope_x, slope_y, intercept;

  // Returns a truncated quadratic score: 1 on the plane and 0 from `kInlierThreshold` on.
  RELIEVO_HOST_DEVICE float ComputeScore(float x, float y, float label) const {
    const float residual = (slope_x * x + slope_y * y + intercept - label) / kInlierThreshold;
    const float score = 1 - residual * residual;
    return (score + std::abs(score)) / 2;  // max(score, 0) in a form that the compiler vectorizes.
  }
};

inline constexpr int kMaxPlaneCount = 16;
using LabelPlanes = InplaceVector<LabelPlane, kMaxPlaneCount>;

// Maps NaN to a finite label that is an outlier to every plane.
RELIEVO_HOST_DEVICE inline float ReplaceNanWithOutlier(float label) {
  return std::isnan(label) ? -1e6F : label;
}

// Extracts planes from a label image by sequential RANSAC on a regular grid of samples. Each
// hypothesis passes through one sample and 2 pixels at random horizontal and vertical offsets.
class PlaneRansac {
 public:
  static constexpr int kMaxSampleCount = 1280;  // Limited by a GPU thread block's shared memory.
  static constexpr int kHypothesisCount = 32;   // Per extracted plane.

  struct SharedMemory {
    using SampleValues = std::array<float, kMaxSampleCount>;

    SampleValues labels;
    SampleValues is_unassigned;                  // 0 for inliers of earlier planes, otherwise 1.
    std::array<SampleValues, 4> terms;           // 1, x, y and the residual from the current plane.
    std::array<SampleValues, 3> weighted_terms;  // 1, x and y, times the sample's weight.
    std::array<LabelPlane, kHypothesisCount> hypotheses;
    std::array<float, kHypothesisCount> sums;
  };

  PlaneRansac(ImageSpan<const float> labels, LabelPlanes* planes)
      : labels_(labels), planes_(planes) {
    do {
      ++spacing_px_;
      column_count_ = (labels.width + spacing_px_ - 1) / spacing_px_;
      sample_count_ = column_count_ * ((labels.height + spacing_px_ - 1) / spacing_px_);
    } while (sample_count_ > kMaxSampleCount);
  }

  template <typename ThreadBlock>
  RELIEVO_HOST_DEVICE void operator()(const ThreadBlock& block, SharedMemory& shared) const {
    block.ForEach(sample_count_, 1, [&](int i, int) {
      const int x = i % column_count_ * spacing_px_, y = i / column_count_ * spacing_px_;
      shared.terms[kX][i] = static_cast<float>(x);
      shared.terms[kY][i] = static_cast<float>(y);
      shared.labels[i] = ReplaceNanWithOutlier(labels_(x, y));
      shared.is_unassigned[i] = shared.terms[kOne][i] = 1;
    });
    int plane_count = 0;
    for (int iteration = 0; iteration < kMaxPlaneCount; ++iteration) {
      block.ForEach(kHypothesisCount, 1, [&](int hypothesis, int) {
        shared.hypotheses[hypothesis] =
            SampleHypothesis(shared, iteration * kHypothesisCount + hypothesis);
      });
      block.ComputeSums(kHypothesisCount, sample_count_, shared.sums.data(),
                        [&](int hypothesis, int i) {
                          return shared.is_unassigned[i] *
                                 shared.hypotheses[hypothesis].ComputeScore(
                                     shared.terms[kX][i], shared.terms[kY][i], shared.labels[i]);
                        });
      const auto best_score = std::max_element(shared.sums.begin(), shared.sums.end());
      LabelPlane plane = shared.hypotheses[best_score - shared.sums.begin()];
      const bool is_accepted =
          *best_score >= std::max(4.0F, 0.005F * static_cast<float>(sample_count_));
      for (int i = 0; is_accepted && i < 3; ++i) plane = RefinePlane(block, shared, plane);
      block.ForEach(is_accepted ? sample_count_ : 0, 1, [&](int i, int) {
        if (plane.ComputeScore(shared.terms[kX][i], shared.terms[kY][i], shared.labels[i]) > 0)
          shared.is_unassigned[i] = 0;
        if (i == 0) planes_->items[plane_count] = plane;
      });
      if (is_accepted) ++plane_count;
    }
    block.ForEach(1, 1, [&](int, int) { planes_->count = plane_count; });
  }

 private:
  // The weighted sums in the normal equations. The first 4 values also index `SharedMemory::terms`.
  enum Moment { kOne, kX, kY, kResidual, kXx, kXy, kXResidual, kYy, kYResidual, kMomentCount };

  RELIEVO_HOST_DEVICE LabelPlane SampleHypothesis(const SharedMemory& shared, int seed) const {
    constexpr int kMaxAttemptCount = 8;
    const LabelPlane invalid_plane{0, 0, 1e6F};
    for (int attempt = 0; attempt < kMaxAttemptCount; ++attempt) {
      const uint32_t random_bits = HashUint32(1 + seed * kMaxAttemptCount + attempt);
      const auto i = static_cast<int>((random_bits >> 16) * sample_count_ >> 16);
      const auto decode_offset = [&](uint32_t bits) {
        return spacing_px_ * static_cast<int>(1 + bits % 8) * ((bits & 8) == 0 ? 1 : -1);
      };
      const int x = static_cast<int>(shared.terms[kX][i]),
                y = static_cast<int>(shared.terms[kY][i]);
      const int dx = decode_offset(random_bits), dy = decode_offset(random_bits >> 4);
      if (shared.is_unassigned[i] == 0 || !labels_.Contains(x + dx, y + dy)) continue;
      const float slope_x = (labels_(x + dx, y) - shared.labels[i]) / static_cast<float>(dx);
      const float slope_y = (labels_(x, y + dy) - shared.labels[i]) / static_cast<float>(dy);
      if (!(std::abs(slope_x) + std::abs(slope_y) < 1)) return invalid_plane;
      return {slope_x, slope_y,
              shared.labels[i] - slope_x * shared.terms[kX][i] - slope_y * shared.terms[kY][i]};
    }
    return invalid_plane;
  }

  // One step of reweighted least squares. It fits the residuals rather than the labels, so that
  // single precision suffices.
  template <typename ThreadBlock>
  RELIEVO_HOST_DEVICE LabelPlane RefinePlane(const ThreadBlock& block, SharedMemory& shared,
                                             LabelPlane plane) const {
    block.ForEach(sample_count_, 1, [&](int i, int) {
      const float x = shared.terms[kX][i], y = shared.terms[kY][i];
      const float weight = shared.is_unassigned[i] * plane.ComputeScore(x, y, shared.labels[i]);
      shared.weighted_terms[kOne][i] = weight;
      shared.weighted_terms[kX][i] = weight * x;
      shared.weighted_terms[kY][i] = weight * y;
      shared.terms[kResidual][i] =
          shared.labels[i] - (plane.slope_x * x + plane.slope_y * y + plane.intercept);
    });
    block.ComputeSums(kMomentCount, sample_count_, shared.sums.data(), [&](int moment, int i) {
      const int row = moment < kXx ? kOne : moment < kYy ? kX : kY;
      return shared.weighted_terms[row][i] *
             shared.terms[moment - (row == kOne ? 0 : 1 + 2 * row)][i];
    });
    const auto& moments = shared.sums;
    const float weight_sum = moments[kOne] + 1e-6F;
    const float mean_x = moments[kX] / weight_sum, mean_y = moments[kY] / weight_sum,
                mean_residual = moments[kResidual] / weight_sum;
    const float scatter_xx = std::abs(moments[kXx] - mean_x * moments[kX]) + 1,
                scatter_yy = std::abs(moments[kYy] - mean_y * moments[kY]) + 1;
    const float scatter_xy = moments[kXy] - mean_x * moments[kY];
    const float rhs_x = moments[kXResidual] - mean_x * moments[kResidual],
                rhs_y = moments[kYResidual] - mean_y * moments[kResidual];
    const float determinant = std::max(1.0F, scatter_xx * scatter_yy - scatter_xy * scatter_xy);
    const float delta_slope_x = (rhs_x * scatter_yy - rhs_y * scatter_xy) / determinant;
    const float delta_slope_y = (rhs_y * scatter_xx - rhs_x * scatter_xy) / determinant;
    return {plane.slope_x + delta_slope_x, plane.slope_y + delta_slope_y,
            plane.intercept + mean_residual - delta_slope_x * mean_x - delta_slope_y * mean_y};
  }

  ImageSpan<const float> labels_;
  LabelPlanes* planes_;
  int spacing_px_ = 0;
  int column_count_ = 0;
  int sample_count_ = 0;
};

}  // namespace relievo

#include "mvs/internal/sweep_plan.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace relievo {

std::optional<SweepPlan> PlanSweep(const View& reference, const View& source,
                                   InverseDepthRange inverse_depth_range) {
  constexpr int kGridSize = 12;
  constexpr int kIntervalCount = 128;
  const PinholeCamera& camera = source.camera;
  const PixelTransfer transfer(reference, source);
  const double baseline =
      (reference.cam_from_world.Center() - source.cam_from_world.Center()).norm();
  // At a depth below the baseline, the triangulation angle is too large for window matching.
  const float max_inverse_depth =
      std::min(inverse_depth_range.max, static_cast<float>(1 / baseline));
  const float interval = max_inverse_depth / kIntervalCount;
  int first_visible_index = kIntervalCount;
  int last_visible_index = 0;
  // Pixels per unit of inverse depth, at the visible inverse depth closest to the median.
  std::vector<float> parallax_rates;
  for (int i = 0; i < kGridSize * kGridSize; ++i) {
    const int column = i % kGridSize;
    const int row = i / kGridSize;
    const float x = static_cast<float>(reference.camera.width * column) / (kGridSize - 1);
    const float y = static_cast<float>(reference.camera.height * row) / (kGridSize - 1);
    std::optional<float> closest_to_median;
    for (int depth_index = 0; depth_index <= kIntervalCount; ++depth_index) {
      const float inverse_depth = static_cast<float>(depth_index) * interval;
      const Eigen::Vector3f projection = transfer(x, y, inverse_depth);
      const Eigen::Array2f pixel = projection.hnormalized();
      if (!(projection.z() > 0 && (pixel >= 0).all() &&
            (pixel < Eigen::Array2f(camera.width, camera.height)).all())) {
        continue;
      }
      first_visible_index = std::min(first_visible_index, depth_index);
      last_visible_index = std::max(last_visible_index, depth_index);
      if (!closest_to_median || std::abs(inverse_depth - inverse_depth_range.median) <
                                    std::abs(*closest_to_median - inverse_depth_range.median)) {
        closest_to_median = inverse_depth;
      }
    }
    if (closest_to_median) {
      parallax_rates.push_back(
          transfer.ComputeInverseDepthJacobian(x, y, *closest_to_median).norm());
    }
  }
  if (parallax_rates.empty()) return std::nullopt;
  std::ranges::sort(parallax_rates);
  const float inverse_depth_step = 1 / parallax_rates[parallax_rates.size() * 2 / 3];
  const float labels_per_interval = interval / inverse_depth_step;
  const float max_label_count = 4.0F * static_cast<float>(camera.width + camera.height);
  const float first_label =
      static_cast<float>(std::max(0, first_visible_index - 1)) * labels_per_interval;
  const float last_label = static_cast<float>(last_visible_index + 1) * labels_per_interval;
  if (!(last_label >= 2 && first_label < 1e6F)) return std::nullopt;
  return SweepPlan{inverse_depth_step,
                   {static_cast<int>(first_label),
                    static_cast<int>(std::min(last_label, first_label + max_label_count)) + 1},
                   baseline};
}

}  // namespace relievo

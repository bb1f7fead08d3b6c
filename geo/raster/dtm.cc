#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include "geo/raster/height_grid.h"
#include "relievo/core/statistics.h"
#include "relievo/geo/boundary.h"
#include "relievo/geo/elevation.h"

namespace relievo {

Image<float> ComputeDtmTile(const MapPlan& plan, const Eigen::Vector2i& first_cell,
                            Image<float> dsm) {
  const Eigen::Vector2d first_cell_center = first_cell.cast<double>().array() + 0.5;
  const auto min_tolerance_m =
      static_cast<float>(0.025 + std::min(plan.dsm_grid().cell_size.x(), 2 * plan.gsd_m));
  Image<float> heights = MaskDsmTile(plan, first_cell, std::move(dsm));
  for (int y = 0; y < heights.height(); ++y) {
    for (int x = 0; x < heights.width(); ++x) {
      if (std::isnan(heights(x, y))) continue;
      const Eigen::Vector2d coarse_position =
          (first_cell_center + Eigen::Vector2d(x, y)) / plan.cells_per_coarse_cell;
      const float ground_height_m = InterpolateHeight(plan.ground_heights, coarse_position);
      const float residual_m = heights(x, y) - ground_height_m;
      if (residual_m <= min_tolerance_m) continue;
      // The DTM equals the DSM up to `tolerance_m` above the ground, and the ground from twice
      // that.
      const float tolerance_m =
          min_tolerance_m + InterpolateHeight(plan.ground_reliefs, coarse_position);
      heights(x, y) = ground_height_m + std::clamp(2 * tolerance_m - residual_m, 0.0F, residual_m);
    }
  }
  return heights;
}

Image<float> SmoothGroundHeights(const MapPlan& plan) {
  constexpr int kMaxIterationCount = 40;
  const double iteration_limit =
      std::min<double>(kMaxIterationCount, 4 / std::pow(plan.coarse_grid.cell_size.x(), 2));
  Image<float> heights = plan.ground_heights, next_heights = heights;
  for (int iteration = 0; iteration < iteration_limit; ++iteration) {
    for (int y = 0; y < heights.height(); ++y) {
      for (int x = 0; x < heights.width(); ++x) {
        next_heights(x, y) =
            (heights(x, y) + heights.AtClamped(x - 1, y) + heights.AtClamped(x + 1, y) +
             heights.AtClamped(x, y - 1) + heights.AtClamped(x, y + 1)) /
            5;
      }
    }
    std::swap(heights, next_heights);
  }
  const Image<uint8_t> is_inside = RasterizeBoundary(plan.boundary, plan.coarse_grid);
  for (size_t i = 0; i < heights.size(); ++i)
    heights[i] = is_inside[i] != 0 && plan.has_height[i] != 0 ? heights[i] : NAN;
  return heights;
}

double SelectContourInterval(const Image<float>& heights, double min_interval) {
  const std::vector<float> valid_heights = SelectFiniteValues(heights);
  const double interval = std::max(
      min_interval,
      valid_heights.empty()
          ? 0.0
          : (ComputeQuantile(valid_heights, 0.99) - ComputeQuantile(valid_heights, 0.01)) / 20);
  const double unit = std::pow(10, std::floor(std::log10(interval)));
  return unit * (interval <= unit ? 1 : interval <= 2 * unit ? 2 : interval <= 5 * unit ? 5 : 10);
}

}  // namespace relievo

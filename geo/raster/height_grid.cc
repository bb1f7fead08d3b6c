#include "geo/raster/height_grid.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "geo/raster/height_grid.cc"
#include <hwy/foreach_target.h>

#include "relievo/core/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace relievo::HWY_NAMESPACE {

void ComputeMedianRow(const PaddedImage<float>& heights, int y, int min_valid_count,
                      float* output_row) {
  // The comparators of a sorting network for 9 values.
  constexpr std::array<std::array<int, 2>, 25> kSortingNetwork = {
      {{0, 3}, {1, 7}, {2, 5}, {4, 8}, {0, 7}, {2, 4}, {3, 8}, {5, 6}, {0, 2},
       {1, 3}, {4, 5}, {7, 8}, {1, 4}, {3, 6}, {5, 7}, {0, 1}, {2, 4}, {3, 5},
       {6, 8}, {2, 3}, {4, 5}, {6, 7}, {1, 2}, {3, 4}, {5, 6}}};
  for (int x = 0; x < heights.width(); x += kFloatLanes) {
    Floats values[9], valid_count = Splat(0);
    for (int i = 0; i < 9; ++i) {
      const Floats value = LoadFloats(heights.At(x + i % 3 - 1, y + i / 3 - 1));
      values[i] = hn::IfThenElse(hn::IsNaN(value), Splat(INFINITY), value);
      valid_count = valid_count + hn::IfThenZeroElse(hn::IsNaN(value), Splat(1));
    }
#pragma GCC unroll 25
    for (const auto [a, b] : kSortingNetwork) {
      const Floats min_value = hn::Min(values[a], values[b]);
      values[b] = hn::Max(values[a], values[b]);
      values[a] = min_value;
    }
    Floats median = values[0];
    for (int i = 1; i <= 4; ++i)
      median = hn::IfThenElse(valid_count >= Splat(2.0F * i), values[i], median);
    StoreFloats(hn::IfThenElse(valid_count >= Splat(min_valid_count), median, Splat(NAN)),
                output_row + x, heights.width() - x);
  }
}

}  // namespace relievo::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace relievo {

HWY_EXPORT(ComputeMedianRow);

Image<float> ApplyMedianFilter(const Image<float>& heights, int min_valid_count) {
  const PaddedImage<float> padded(heights, 1, NAN);
  Image<float> medians(heights.width(), heights.height());
  for (int y = 0; y < medians.height(); ++y)
    HWY_DYNAMIC_DISPATCH(ComputeMedianRow)(padded, y, min_valid_count, medians.Row(y));
  return medians;
}

float InterpolateHeight(const Image<float>& heights, const Eigen::Vector2d& cell_position) {
  const Eigen::Array2d position =
      (cell_position.array() - 0.5)
          .max(0)
          .min(Eigen::Array2d(heights.width() - 1, heights.height() - 1));
  const Eigen::Array2i top_left = position.cast<int>();
  const Eigen::Array2f fraction = (position - top_left.cast<double>()).cast<float>();
  const auto interpolate_row = [&](int y) {
    const float left = heights.AtClamped(top_left.x(), y);
    return left + fraction.x() * (heights.AtClamped(top_left.x() + 1, y) - left);
  };
  return interpolate_row(top_left.y()) +
         fraction.y() * (interpolate_row(top_left.y() + 1) - interpolate_row(top_left.y()));
}

Image<float> InterpolateHoles(Image<float> heights) {
  constexpr int kGaussSeidelIterationCount = 24;
  const int width = heights.width(), height = heights.height();
  std::vector<Eigen::Array2i> hole_cells;
  Image<float> sums((width + 1) / 2, (height + 1) / 2, 0), counts = sums;
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      if (std::isnan(heights(x, y))) {
        hole_cells.emplace_back(x, y);
      } else {
        sums(x / 2, y / 2) += heights(x, y);
        ++counts(x / 2, y / 2);
      }
    }
  }
  if (hole_cells.empty() || heights.size() == 1) return heights;
  std::ranges::transform(sums, counts, sums.begin(), std::divides());
  const Image<float> coarse_heights = InterpolateHoles(std::move(sums));
  for (const Eigen::Array2i& cell : hole_cells)
    heights(cell.x(), cell.y()) =
        InterpolateHeight(coarse_heights, (cell.cast<double>() + 0.5) / 2);
  for (int iteration = 0; iteration < kGaussSeidelIterationCount; ++iteration) {
    for (const Eigen::Array2i& cell : hole_cells) {
      const int x = cell.x(), y = cell.y();
      heights(x, y) = (heights.AtClamped(x + 1, y) + heights.AtClamped(x, y - 1) +
                       heights.AtClamped(x, y + 1) + heights.AtClamped(x - 1, y)) /
                      4;
    }
  }
  return heights;
}

Image<float> ComputeViewshedDepths(ImageSpan<const float> heights,
                                   const Eigen::Vector3d& viewpoint) {
  // XDraw (Franklin and Ray 1994): sweeps outward from the nadir cell. Each cell stores the
  // downward slope of its horizon line, interpolated from its two predecessors on the inner ring.
  constexpr float kUnobstructedSlope = 1e6F;
  const Eigen::Array2i nadir = viewpoint.head<2>().array().floor().cast<int>();
  const auto viewpoint_height = static_cast<float>(viewpoint.z());
  Image<float> slopes(heights.width, heights.height), depths(heights.width, heights.height);
  const auto sweep_outward = [](int start, int size, const auto& visit) {
    for (int i = std::max(start, 0); i < size; ++i) visit(i);
    for (int i = std::min(start, size) - 1; i >= 0; --i) visit(i);
  };
  sweep_outward(nadir.y(), heights.height, [&](int y) {
    const int dy = std::abs(y - nadir.y()), inner_y = y + (y < nadir.y() ? 1 : dy > 0 ? -1 : 0);
    sweep_outward(nadir.x(), heights.width, [&](int x) {
      const int dx = std::abs(x - nadir.x()), inner_x = x + (x < nadir.x() ? 1 : dx > 0 ? -1 : 0);
      const auto ring_radius = static_cast<float>(std::max(dx, dy));
      const float inverse_radius = 1 / std::max(ring_radius, 0.5F);
      float slope = kUnobstructedSlope;
      if (ring_radius > 0 && heights.Contains(inner_x, inner_y)) {
        const float axial_slope = dx > dy ? slopes(inner_x, y) : slopes(x, inner_y);
        slope = axial_slope + static_cast<float>(std::min(dx, dy)) * inverse_radius *
                                  (slopes(inner_x, inner_y) - axial_slope);
      }
      const float height_difference = viewpoint_height - heights(x, y);
      depths(x, y) = height_difference - slope * std::max(ring_radius, 0.5F);
      slopes(x, y) = std::min(slope, height_difference * inverse_radius);
    });
  });
  return depths;
}

}  // namespace relievo
#endif

#include "geo/raster/ground_filter.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "geo/raster/height_grid.h"
#include "geo/raster/morphology.h"
#include "geo/raster/protrusions.h"
#include "geo/raster/roughness.h"
#include "geo/raster/walled_objects.h"
#include "relievo/core/cancellation.h"
#include "relievo/core/pose.h"
#include "relievo/core/union_find.h"

namespace relievo {
namespace {

// Extends `mask` through the cells of `is_allowed`, by at most `distance_cells`.
Image<uint8_t> GrowMask(Image<uint8_t> mask, const Image<uint8_t>& is_allowed,
                        double distance_cells) {
  for (int step = 0; step < distance_cells; ++step) {
    const Image<uint8_t> is_adjacent = DilateImage(mask);
    for (size_t i = 0; i < mask.size(); ++i) mask[i] |= is_adjacent[i] & is_allowed[i];
  }
  return mask;
}

// Returns 1 in the cells that exceed an adjacent one by more than `max_rise_m`.
Image<uint8_t> FindSteepCells(const Image<float>& heights, double max_rise_m) {
  Image<uint8_t> is_steep(heights.width(), heights.height(), 0);
  for (int y = 0; y < heights.height(); ++y) {
    for (int x = 0; x < heights.width(); ++x) {
      for (const auto& [dx, dy] : {std::pair{1, 0}, {-1, 0}, {0, 1}, {0, -1}}) {
        if (heights(x, y) - heights.AtClamped(x + dx, y + dy) > max_rise_m) is_steep(x, y) = 1;
      }
    }
  }
  return is_steep;
}

// Sets the valid heights of `is_object` to NaN, with a margin for the blurred edges of objects.
// Returns false, and changes nothing, if there are none or if no height would remain.
bool RemoveObjects(Image<uint8_t> is_object, double cell_size_m, Image<float>& heights) {
  constexpr double kMarginM = 1;
  for (size_t i = 0; i < heights.size(); ++i)
    is_object[i] = std::isnan(heights[i]) ? 0 : is_object[i];
  if (!std::ranges::contains(is_object, 1)) return false;
  is_object =
      DilateImage(std::move(is_object), std::max<int>(1, std::lround(kMarginM / cell_size_m)));
  Image<float> remaining_heights = heights;
  for (size_t i = 0; i < heights.size(); ++i)
    remaining_heights[i] = is_object[i] != 0 ? NAN : heights[i];
  if (std::ranges::all_of(remaining_heights, [](float height) { return std::isnan(height); }))
    return false;
  heights = std::move(remaining_heights);
  return true;
}

// Interpolates relative to the least-squares plane, since a membrane alone levels off at the
// border.
Image<float> InterpolateGround(const Image<float>& heights) {
  ThrowIfCancelled();
  const auto get_basis = [&](int x, int y) {
    return Eigen::Vector3d(x - heights.width() / 2.0, y - heights.height() / 2.0, 1);
  };
  // The regularization levels the plane where the valid cells are collinear.
  Eigen::Matrix3d normal_matrix = Eigen::Vector3d(1, 1, 0).asDiagonal();
  Eigen::Vector3d moments = Eigen::Vector3d::Zero();
  for (int y = 0; y < heights.height(); ++y) {
    for (int x = 0; x < heights.width(); ++x) {
      if (std::isnan(heights(x, y))) continue;
      normal_matrix += get_basis(x, y) * get_basis(x, y).transpose();
      moments += heights(x, y) * get_basis(x, y);
    }
  }
  const Eigen::Vector3d plane = normal_matrix.ldlt().solve(moments);
  const auto add_plane = [&](Image<float> values, double factor) {
    for (int y = 0; y < values.height(); ++y) {
      for (int x = 0; x < values.width(); ++x)
        values(x, y) += static_cast<float>(factor * plane.dot(get_basis(x, y)));
    }
    return values;
  };
  return add_plane(InterpolateHoles(add_plane(heights, -1)), 1);
}

// Returns 1 in the remaining cells that are not clearly continuous with the ground: small connected
// components, and rough surfaces that adjoin a removed object.
Image<uint8_t> FindUncertainCells(const Image<float>& heights,
                                  const Image<float>& remaining_heights,
                                  const Image<uint8_t>& is_rough, double cell_size_m) {
  constexpr double kMaxDistanceM = 6, kMaxComponentAreaM2 = 400;
  const auto is_remaining = [&](size_t i) { return !std::isnan(remaining_heights[i]); };
  Image<uint8_t> is_uncertain(heights.width(), heights.height());
  for (size_t i = 0; i < heights.size(); ++i)
    is_uncertain[i] = !std::isnan(heights[i]) && !is_remaining(i) ? 1 : 0;
  is_uncertain = GrowMask(std::move(is_uncertain), is_rough, kMaxDistanceM / cell_size_m);

  UnionFind components(heights.size());
  const auto is_certain = [&](size_t i) { return is_remaining(i) && is_uncertain[i] == 0; };
  const size_t width = heights.width();
  for (size_t i = 0; i < heights.size(); ++i) {
    if (!is_certain(i)) continue;
    if (i % width > 0 && is_certain(i - 1)) components.Union(i, i - 1);
    if (i >= width && is_certain(i - width)) components.Union(i, i - width);
  }
  std::vector<uint32_t> cell_counts(heights.size());
  for (size_t i = 0; i < heights.size(); ++i) ++cell_counts[components.Find(i)];
  const double min_cell_count = std::min<double>(kMaxComponentAreaM2 / (cell_size_m * cell_size_m),
                                                 std::ranges::max(cell_counts));
  for (size_t i = 0; i < heights.size(); ++i) {
    if (cell_counts[components.Find(i)] < min_cell_count) is_uncertain[i] = 1;
  }
  return is_uncertain;
}

// Returns half the rise across a cell, plus its height above the cells that are two steps away. The
// latter is the depth to which a median filter truncates a crest.
float ComputeRelief(const Image<float>& heights, int x, int y) {
  const float west = heights.AtClamped(x - 2, y), east = heights.AtClamped(x + 2, y),
              north = heights.AtClamped(x, y - 2), south = heights.AtClamped(x, y + 2);
  return (std::abs(east - west) + std::abs(south - north)) / 8 +
         std::max(0.0F, 2 * heights(x, y) - (west + east + north + south) / 2);
}

}  // namespace

GroundModel EstimateGround(const Image<float>& heights, double cell_size_m,
                           const GroundFilterOptions& options) {
  constexpr int kMaxCutCount = 3, kRestorationCount = 3;
  constexpr double kMaxWallWidthM = 3;
  const Image<uint8_t> is_steep =
      FindSteepCells(heights, cell_size_m * std::tan(options.max_slope_deg * kRadiansPerDegree));
  const Image<uint8_t> is_rough = FindRoughCells(heights, cell_size_m);
  Image<float> ground_heights = heights;
  // A roof behind a parapet, or between taller objects, is raised only once those are removed.
  for (int i = 0; i < kMaxCutCount; ++i) {
    // The cut may pass anywhere through a wall that spans several cells.
    Image<uint8_t> is_object =
        GrowMask(FindWalledObjects(ground_heights, is_rough, cell_size_m, options), is_steep,
                 kMaxWallWidthM / cell_size_m);
    if (!RemoveObjects(std::move(is_object), cell_size_m, ground_heights)) break;
  }
  const Image<float> surface = InterpolateGround(ground_heights);
  RemoveObjects(FindProtrusions(surface, cell_size_m, options), cell_size_m, ground_heights);
  // What is left of vegetation fails a stricter test, from which continuous ground is exempt.
  Image<uint8_t> is_remnant = FindUncertainCells(heights, ground_heights, is_rough, cell_size_m);
  std::ranges::transform(is_remnant, FindElevatedCells(surface, cell_size_m, options),
                         is_remnant.begin(), std::bit_and());
  RemoveObjects(std::move(is_remnant), cell_size_m, ground_heights);

  // Restores the ground in the margins of objects and in the gaps between them.
  const auto tolerance_m =
      static_cast<float>(std::min(0.05 + cell_size_m / 4, options.min_object_height_m));
  for (int iteration = 0; iteration < kRestorationCount; ++iteration) {
    const Image<float> interpolated_heights = InterpolateGround(ground_heights);
    Image<uint8_t> is_low(heights.width(), heights.height());
    for (size_t i = 0; i < heights.size(); ++i)
      is_low[i] = heights[i] < interpolated_heights[i] + tolerance_m ? 1 : 0;
    // A cell next to an object or a hole may include points of a wall, and gets no tolerance.
    is_low = ErodeImage(std::move(is_low));
    for (size_t i = 0; i < heights.size(); ++i) {
      if (is_low[i] != 0 || heights[i] < interpolated_heights[i]) ground_heights[i] = heights[i];
    }
  }

  GroundModel ground{InterpolateGround(ground_heights), {heights.width(), heights.height(), 0}};
  for (int y = 0; y < heights.height(); ++y) {
    for (int x = 0; x < heights.width(); ++x) {
      if (!std::isnan(ground_heights(x, y)))
        ground.reliefs(x, y) = ComputeRelief(ground.heights, x, y);
    }
  }
  return ground;
}

}  // namespace relievo

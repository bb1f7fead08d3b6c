#include "relievo/geo/height_field.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include "relievo/core/cancellation.h"

namespace relievo {
namespace {

// Returns cell coordinates whose integers are cell centers, limited to just outside the grid.
Eigen::Array2d ToClampedCellCenter(const MapGrid& grid, const Eigen::Vector2d& position) {
  const Eigen::Array2d cell = grid.MapPositionToCell(position).array() - 0.5;
  if (cell.hasNaN()) return {-2, -2};
  return cell.max(-2).min(Eigen::Array2d(grid.width + 1, grid.height + 1));
}

float InterpolateValidHeights(const Image<float>& heights, const Eigen::Array2d& cell) {
  const Eigen::Array2i first = cell.cast<int>();
  const Eigen::Array2d fraction = cell - first.cast<double>();
  double sum = 0, weight_sum = 0;
  for (int i = 0; i < 4; ++i) {
    const float height = heights.AtClamped(first.x() + i % 2, first.y() + i / 2);
    if (std::isnan(height)) continue;
    const double weight = (i % 2 == 0 ? 1 - fraction.x() : fraction.x()) *
                          (i / 2 == 0 ? 1 - fraction.y() : fraction.y());
    sum += weight * height;
    weight_sum += weight;
  }
  return weight_sum >= 0.5 ? static_cast<float>(sum / weight_sum) : NAN;
}

}  // namespace

double HeightField::GetCellSizeM(const Eigen::Matrix2d& meters_from_map) const {
  return std::sqrt(std::abs(meters_from_map.determinant() * grid.cell_size.prod()));
}

HeightField CreateHeightField(const MapGrid& grid, Image<float> heights_m) {
  return {grid, [heights = std::make_shared<const Image<float>>(std::move(heights_m))](
                    const Eigen::AlignedBox2i& bounds) {
            Image<float> window(bounds.sizes().x(), bounds.sizes().y(), NAN);
            for (int y = bounds.min().y(); y < bounds.max().y(); ++y) {
              for (int x = bounds.min().x(); x < bounds.max().x(); ++x) {
                if (heights->Contains(x, y))
                  window(x - bounds.min().x(), y - bounds.min().y()) = (*heights)(x, y);
              }
            }
            return window;
          }};
}

std::vector<float> SampleHeights(const HeightField& field,
                                 std::span<const Eigen::Vector2d> positions) {
  constexpr double kMaxWindowCellCount = 1 << 21;
  std::vector<float> heights;
  heights.reserve(positions.size());
  while (heights.size() < positions.size()) {
    ThrowIfCancelled();
    Eigen::AlignedBox2i bounds;
    size_t end_index = heights.size();
    for (; end_index < positions.size(); ++end_index) {
      const Eigen::Array2i cell =
          ToClampedCellCenter(field.grid, positions[end_index]).floor().cast<int>();
      const Eigen::AlignedBox2i merged = bounds.merged(Eigen::AlignedBox2i(cell, cell + 2));
      if (merged.sizes().cast<double>().prod() > kMaxWindowCellCount) break;
      bounds = merged;
    }
    const Image<float> window = field.read_window(bounds);
    while (heights.size() < end_index) {
      const Eigen::Array2d cell = ToClampedCellCenter(field.grid, positions[heights.size()]);
      heights.push_back(
          InterpolateValidHeights(window, cell - bounds.min().array().cast<double>()));
    }
  }
  return heights;
}

HeightField ResampleHeightField(
    HeightField source, const MapGrid& target_grid,
    std::function<Eigen::Vector2d(const Eigen::Vector2d&)> source_from_target,
    double height_offset_m) {
  return {target_grid,
          [source = std::move(source), source_from_target = std::move(source_from_target),
           target_grid, height_offset_m](const Eigen::AlignedBox2i& bounds) {
            const MapGrid grid = target_grid.Crop(bounds);
            Image<float> window(grid.width, grid.height);
            std::vector<Eigen::Vector2d> positions;
            positions.reserve(window.size());
            for (int y = 0; y < grid.height; ++y) {
              for (int x = 0; x < grid.width; ++x)
                positions.push_back(source_from_target(grid.CellToMapPosition({x + 0.5, y + 0.5})));
            }
            std::ranges::transform(SampleHeights(source, positions), window.begin(),
                                   [&](float height) { return height + height_offset_m; });
            return window;
          }};
}

HeightField RasterizePointHeights(std::span<const Eigen::Vector3f> points,
                                  const Eigen::Vector3d& origin, const Eigen::Vector2d& unit_size,
                                  double meters_per_height_unit) {
  constexpr double kPointsPerCell = 4, kMaxSideCells = 1 << 15;
  Eigen::AlignedBox2d bounds;
  for (const Eigen::Vector3f& point : points) bounds.extend(point.head<2>().cast<double>());
  const Eigen::Vector2d extent = bounds.sizes().cwiseProduct(unit_size);
  const double cell_size =
      std::max({std::sqrt(kPointsPerCell * extent.prod() / static_cast<double>(points.size())),
                extent.maxCoeff() / kMaxSideCells, 1e-12});
  MapGrid grid{{bounds.min().x(), bounds.max().y()},
               Eigen::Vector2d(cell_size, -cell_size).cwiseQuotient(unit_size),
               static_cast<int>(extent.x() / cell_size) + 1,
               static_cast<int>(extent.y() / cell_size) + 1};
  std::vector<std::pair<uint32_t, float>> heights_by_cell;
  heights_by_cell.reserve(points.size());
  for (const Eigen::Vector3f& point : points) {
    const Eigen::Vector2i cell = grid.MapPositionToCell(point.head<2>().cast<double>()).cast<int>();
    heights_by_cell.emplace_back(
        std::min(cell.y(), grid.height - 1) * grid.width + std::min(cell.x(), grid.width - 1),
        point.z());
  }
  std::ranges::sort(heights_by_cell);
  Image<float> heights_m(grid.width, grid.height, NAN);
  for (size_t begin = 0, end = 0; begin < heights_by_cell.size(); begin = end) {
    const uint32_t cell_index = heights_by_cell[begin].first;
    while (end < heights_by_cell.size() && heights_by_cell[end].first == cell_index) ++end;
    // The mean of both medians, since the upper one would bias the surface.
    const double median = (heights_by_cell[(begin + end - 1) / 2].second +
                           heights_by_cell[(begin + end) / 2].second) /
                          2.0;
    heights_m[cell_index] = static_cast<float>((origin.z() + median) * meters_per_height_unit);
  }
  grid.origin += origin.head<2>();
  return CreateHeightField(grid, std::move(heights_m));
}

}  // namespace relievo

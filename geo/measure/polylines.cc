#include "geo/measure/polylines.h"

#include <Eigen/LU>
#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace relievo {
namespace {

// Adds `weight` times the part of each cell that is right of the segment from `x0` to `x1`, which
// crosses the whole `row`, as differences between adjacent cells.
void AccumulateRowCrossing(double x0, double x1, double weight, std::span<double> row) {
  if (x0 > x1) std::swap(x0, x1);
  // The area between the segment and the vertical line at `x`.
  const auto integrate = [&](double x) {
    return x <= x0 ? 0 : x >= x1 ? x - (x0 + x1) / 2 : (x - x0) * (x - x0) / (2 * (x1 - x0));
  };
  const auto width = static_cast<double>(row.size());
  const auto first_index = static_cast<size_t>(std::clamp(x0, 0.0, width));
  const auto end_index = static_cast<size_t>(std::clamp(x1 + 2, 1.0, width));
  double previous_coverage = 0;
  for (size_t i = first_index; i < end_index; ++i) {
    const auto x = static_cast<double>(i);
    const double coverage = integrate(x + 1) - integrate(x);
    row[i] += weight * (coverage - std::exchange(previous_coverage, coverage));
  }
}

void AccumulateRing(const PolygonRing& ring, double weight, const MapGrid& grid,
                    Image<double>& differences) {
  if (ComputeSignedRingArea(ring) * grid.cell_size.prod() > 0) weight = -weight;
  for (size_t i = 1; i < ring.size(); ++i) {
    Eigen::Vector2d start = grid.MapPositionToCell(ring[i - 1]),
                    end = grid.MapPositionToCell(ring[i]);
    const double edge_weight = start.y() < end.y() ? weight : -weight;
    if (start.y() > end.y()) start.swap(end);
    const auto get_x = [&](double y) {
      return std::lerp(start.x(), end.x(), (y - start.y()) / (end.y() - start.y()));
    };
    for (auto y = static_cast<int>(std::clamp<double>(start.y(), 0, grid.height));
         y < grid.height && y < end.y(); ++y) {
      const double top = std::max<double>(y, start.y()), bottom = std::min<double>(y + 1, end.y());
      if (bottom <= top) continue;
      AccumulateRowCrossing(get_x(top), get_x(bottom), edge_weight * (bottom - top),
                            {differences.Row(y), differences.Row(y + 1)});
    }
  }
}

}  // namespace

double ComputeSignedRingArea(const PolygonRing& ring) {
  double area = 0;
  for (size_t i = 2; i < ring.size(); ++i) {
    const Eigen::Vector2d a = ring[i - 1] - ring[0], b = ring[i] - ring[0];
    area += (a.x() * b.y() - a.y() * b.x()) / 2;
  }
  return area;
}

double ComputeLineLengthM(const PolygonRing& line, const Eigen::Matrix2d& meters_from_map) {
  double length_m = 0;
  for (size_t i = 1; i < line.size(); ++i)
    length_m += (meters_from_map * (line[i] - line[i - 1])).norm();
  return length_m;
}

std::vector<LineSample> SampleLine(const PolygonRing& line, const Eigen::Matrix2d& meters_from_map,
                                   double spacing_m) {
  const Eigen::Matrix2d map_from_meters = meters_from_map.inverse();
  std::vector<LineSample> samples;
  double start_distance_m = 0;
  for (size_t i = 1; i < line.size(); ++i) {
    const Eigen::Vector2d edge = line[i] - line[i - 1], edge_m = meters_from_map * edge;
    const double length_m = edge_m.norm();
    const Eigen::Vector2d normal =
        map_from_meters * Eigen::Vector2d(edge_m.y(), -edge_m.x()) / length_m;
    while (spacing_m * static_cast<double>(samples.size()) < start_distance_m + length_m) {
      const double distance_m = spacing_m * static_cast<double>(samples.size());
      samples.push_back(
          {line[i - 1] + edge * ((distance_m - start_distance_m) / length_m), normal, distance_m});
    }
    start_distance_m += length_m;
  }
  if (samples.empty()) return samples;
  const LineSample end{line.back(), samples.back().right_normal, start_distance_m};
  // Rounding may have put the last multiple just before the end.
  if (samples.size() > 1 && end.distance_m - samples.back().distance_m < 0.01 * spacing_m)
    samples.pop_back();
  samples.push_back(end);
  return samples;
}

Image<double> ComputeCellCoverage(std::span<const PolygonRing> outlines,
                                  std::span<const PolygonRing> holes, const MapGrid& grid) {
  constexpr double kRoundingError = 1e-7;
  Image<double> coverage(grid.width, grid.height, 0);
  for (const PolygonRing& ring : outlines) AccumulateRing(ring, 1, grid, coverage);
  for (const PolygonRing& ring : holes) AccumulateRing(ring, -1, grid, coverage);
  for (int y = 0; y < grid.height; ++y)
    std::partial_sum(coverage.Row(y), coverage.Row(y + 1), coverage.Row(y));
  std::ranges::replace_if(coverage, [](double fraction) { return fraction < kRoundingError; }, 0);
  return coverage;
}

}  // namespace relievo

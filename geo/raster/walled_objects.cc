#include "geo/raster/walled_objects.h"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "geo/raster/minimum_cut.h"
#include "geo/raster/nearest_cells.h"
#include "relievo/core/cancellation.h"
#include "relievo/core/pose.h"
#include "relievo/core/union_find.h"

// The objects are the set of cells with the lowest total cost, which a minimum cut finds. The cost
// is a sum over the set's boundary, per cell side, and over its area.

namespace relievo {
namespace {

// A boundary along a tall wall costs -1. One across a continuous surface costs twice as much, so a
// terrace stays, while a roof is separated from a ramp or from a tree that touches it.
constexpr float kContinuousBoundaryCost = 2;
// Below 1, so that a building in a corner of the map is an object.
constexpr float kMapBorderCost = 0.7F;

// The cost of a boundary between two adjacent cells, if the upper one is the object.
class BoundaryCostModel {
 public:
  BoundaryCostModel(const Image<float>& heights, const Image<GridCell>& nearest_cells,
                    double cell_size_m, const GroundFilterOptions& options)
      : heights_(heights),
        nearest_cells_(nearest_cells),
        max_rise_per_cell_m_(
            static_cast<float>(cell_size_m * std::tan(options.max_slope_deg * kRadiansPerDegree))),
        min_step_m_(static_cast<float>(options.min_object_height_m)),
        wall_radius_cells_(std::max(2, static_cast<int>(1 / cell_size_m))) {}

  // A cell without data stands for the nearest one with data, so walls are found across holes.
  float GetHeight(const Eigen::Vector2i& cell) const {
    const Eigen::Vector2i nearest_cell = GetNearestCell(cell);
    return heights_(nearest_cell.x(), nearest_cell.y());
  }

  float ComputeCost(const Eigen::Vector2i& lower_cell, const Eigen::Vector2i& upper_cell) const {
    // The cost falls between these fractions of the maximum slope, which tolerates noise.
    constexpr float kMaxContinuousSteepness = 0.75F, kMinWallSteepness = 1.25F;
    // A lower wall, such as the bank of a ditch, supports only a smaller object.
    constexpr float kTallWallHeightM = 3;
    const Eigen::Vector2i lower = GetNearestCell(lower_cell), upper = GetNearestCell(upper_cell);
    const float steepness = ComputeSteepness(lower, upper);
    if (steepness <= kMaxContinuousSteepness) return kContinuousBoundaryCost;
    // Matching may spread a wall over several cells.
    const Eigen::Vector2i step = upper_cell - lower_cell;
    const float wall_height_m =
        std::max(GetHeight(upper), GetHeight(upper + wall_radius_cells_ * step)) -
        std::min(GetHeight(lower), GetHeight(lower - wall_radius_cells_ * step));
    if (wall_height_m < min_step_m_) return kContinuousBoundaryCost;
    const float wall_cost = -std::min(1.0F, std::pow(wall_height_m / kTallWallHeightM, 2.0F)) *
                            ComputeWallLength(lower_cell, step);
    return std::lerp(kContinuousBoundaryCost, wall_cost,
                     std::min(1.0F, (steepness - kMaxContinuousSteepness) /
                                        (kMinWallSteepness - kMaxContinuousSteepness)));
  }

 private:
  Eigen::Vector2i GetNearestCell(const Eigen::Vector2i& cell) const {
    const auto [x, y] = nearest_cells_.AtClamped(cell.x(), cell.y());
    return {x, y};
  }

  // Returns the length of wall that the side between `cell` and `cell` + `step` stands for. It is
  // below 1 where the wall is oblique to the grid.
  float ComputeWallLength(const Eigen::Vector2i& cell, const Eigen::Vector2i& step) const {
    const Eigen::Vector2i side = step.reverse();
    const auto get_rise = [&](const Eigen::Vector2i& start) {
      return GetHeight(start + step) - GetHeight(start);
    };
    const auto get_sum = [&](const Eigen::Vector2i& start) {
      return GetHeight(start + step) + GetHeight(start);
    };
    const float normal_rise_m =
        get_rise(cell) + get_rise(cell - side) / 2 + get_rise(cell + side) / 2;
    const float lateral_rise_m = (get_sum(cell + side) - get_sum(cell - side)) / 2;
    return normal_rise_m > 0 ? normal_rise_m / std::hypot(normal_rise_m, lateral_rise_m) : 0;
  }

  // Returns the rise from `lower` to `upper`, as a fraction of the most that terrain can have.
  float ComputeSteepness(const Eigen::Vector2i& lower, const Eigen::Vector2i& upper) const {
    // A hole is often the occluded foot of a wall. Terrain that is much steeper inside a hole than
    // on either side of it is therefore implausible.
    constexpr float kMaxSlopeChangeInHole = 0.25F;  // A fraction of the maximum slope.
    const float rise_m = GetHeight(upper) - GetHeight(lower);
    if (rise_m == 0) return 0;
    const Eigen::Vector2f offset = (upper - lower).cast<float>();
    const float distance = offset.norm();
    const float steepness = rise_m / (max_rise_per_cell_m_ * distance);
    if (distance < 2) return steepness;
    // The slopes are measured over twice the width of the hole, which exceeds most pitched roofs.
    const Eigen::Vector2i baseline = 2 * (upper - lower);
    float expected_rise_m = 0;
    for (const float side_rise_m : {GetHeight(lower) - GetHeight(lower - baseline),
                                    GetHeight(upper + baseline) - GetHeight(upper)}) {
      if (side_rise_m / 2 < max_rise_per_cell_m_ * distance)
        expected_rise_m = std::max(expected_rise_m, side_rise_m / 2);
    }
    return std::max(steepness,
                    (rise_m - expected_rise_m) /
                        (max_rise_per_cell_m_ * (1 + kMaxSlopeChangeInHole * (distance - 1))));
  }

  const Image<float>& heights_;
  const Image<GridCell>& nearest_cells_;
  float max_rise_per_cell_m_, min_step_m_;
  int wall_radius_cells_;
};

struct CellBoundary {
  uint32_t lower_index, upper_index;
  float cost;
};

// Returns the boundaries between adjacent cells, except those across a continuous surface within a
// block of about 3 m. Those cells are joined in `segments`, which keeps the graph small.
std::vector<CellBoundary> SegmentCells(const Image<float>& heights,
                                       const Image<GridCell>& nearest_cells, double cell_size_m,
                                       const GroundFilterOptions& options, UnionFind& segments) {
  ThrowIfCancelled();
  const int block_size_cells = std::max(4, static_cast<int>(3 / cell_size_m));
  const BoundaryCostModel cost_model(heights, nearest_cells, cell_size_m, options);
  const auto get_index = [&](const Eigen::Vector2i& cell) {
    return static_cast<uint32_t>(cell.y() * heights.width() + cell.x());
  };
  std::vector<CellBoundary> boundaries;
  for (int y = 0; y < heights.height(); ++y) {
    for (int x = 0; x < heights.width(); ++x) {
      for (const int axis : {0, 1}) {
        Eigen::Vector2i lower(x, y), upper = lower + Eigen::Vector2i::Unit(axis);
        if (!heights.Contains(upper.x(), upper.y())) continue;
        const bool is_within_block = upper[axis] % block_size_cells != 0;
        if (cost_model.GetHeight(lower) > cost_model.GetHeight(upper)) std::swap(lower, upper);
        const float cost = cost_model.ComputeCost(lower, upper);
        if (is_within_block && cost == kContinuousBoundaryCost) {
          segments.Union(get_index(lower), get_index(upper));
        } else {
          boundaries.push_back({get_index(lower), get_index(upper), cost});
        }
      }
    }
  }
  return boundaries;
}

}  // namespace

Image<uint8_t> FindWalledObjects(const Image<float>& heights, const Image<uint8_t>& is_rough,
                                 double cell_size_m, const GroundFilterOptions& options) {
  const Image<GridCell> nearest_cells = FindNearestValidCells(heights);
  UnionFind segments(heights.size());
  std::vector<CellBoundary> boundaries =
      SegmentCells(heights, nearest_cells, cell_size_m, options, segments);

  // The area cost cancels the four walls of a square of `max_object_size_m`.
  const auto area_cost = static_cast<float>(4 * cell_size_m / options.max_object_size_m);
  Image<uint32_t> nodes(heights.width(), heights.height());
  std::vector<float> node_costs;
  for (int y = 0, i = 0; y < heights.height(); ++y) {
    for (int x = 0; x < heights.width(); ++x, ++i) {
      const uint32_t root = segments.Find(i);
      nodes[i] = std::cmp_equal(root, i) ? static_cast<uint32_t>(node_costs.size()) : nodes[root];
      if (nodes[i] == node_costs.size()) node_costs.push_back(0);
      // A forest may have any size, and may continue beyond the map.
      if (is_rough(nearest_cells[i].x, nearest_cells[i].y) != 0) continue;
      const bool is_on_border = !heights.Contains(x - 1, y - 1) || !heights.Contains(x + 1, y + 1);
      node_costs[nodes[i]] +=
          (std::isnan(heights[i]) ? 0 : area_cost) + (is_on_border ? kMapBorderCost : 0);
    }
  }

  std::vector<CutEdge> edges;
  for (const auto& [lower_index, upper_index, cost] : std::exchange(boundaries, {})) {
    const uint32_t lower = nodes[lower_index], upper = nodes[upper_index];
    if (lower == upper) continue;
    // An edge cannot have a negative cost, so it moves to the nodes, where it cancels if both are
    // objects. A boundary with the object on its lower side always has the full cost.
    const float wall_cost = std::min(cost, 0.0F);
    node_costs[upper] += wall_cost;
    node_costs[lower] -= wall_cost;
    if (cost > 0) edges.push_back({upper, lower, cost});
    edges.push_back({lower, upper, kContinuousBoundaryCost + wall_cost});
  }
  const std::vector<bool> is_object = FindMinimumCut(node_costs, std::move(edges));
  return TransformImage(nodes, [&](uint32_t node) -> uint8_t { return is_object[node] ? 1 : 0; });
}

}  // namespace relievo

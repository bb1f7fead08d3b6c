#include "geo/raster/coarse_heights.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "geo/raster/height_grid.h"
#include "geo/raster/hole_filling.h"
#include "geo/raster/map_view.h"
#include "geo/raster/morphology.h"
#include "geo/raster/surface_classification.h"
#include "relievo/core/cancellation.h"
#include "relievo/core/error.h"
#include "relievo/core/statistics.h"
#include "relievo/core/union_find.h"

namespace relievo {
namespace {

// The points of a coarse cell. Each extends the height range only beyond its uncertainty.
struct CoarseCellPoints {
  void Add(float height_m, float stddev_m) {
    constexpr float kMarginStddevs = 2;
    min_height_m = std::min(min_height_m, height_m + kMarginStddevs * stddev_m);
    if (height_m - kMarginStddevs * stddev_m > max_height_m) {
      max_height_m = height_m - kMarginStddevs * stddev_m;
      top_stddev_m = stddev_m;
    }
    min_stddev_m = std::min(min_stddev_m, stddev_m);
    const double weight = 1 / (stddev_m * stddev_m);
    weight_sum += weight;
    weighted_height_sum += weight * height_m;
  }

  float min_height_m = INFINITY, max_height_m = -INFINITY;
  float min_stddev_m = INFINITY, top_stddev_m = INFINITY;
  double weight_sum = 0, weighted_height_sum = 0;
};

Image<CoarseCellPoints> RasterizeCoarseCells(const MapSource& source, const MapPlan& plan,
                                             Progress& progress) {
  constexpr size_t kPointStride = 3;
  const float meters_per_unit = source.ComputeMetersPerModelUnit();
  const auto min_stddev_m = static_cast<float>(kMinStddevCells * plan.dsm_grid().cell_size.x());
  Image<CoarseCellPoints> cells(plan.coarse_grid.width, plan.coarse_grid.height, {});
  for (int view_index = 0; view_index < std::ssize(plan.point_bounds); ++view_index) {
    const std::vector<CloudPoint> points = source.read_points(view_index);
    const MapView view(source, view_index);
    for (size_t i = 0; i < points.size(); i += kPointStride) {
      const Eigen::Vector3d point_in_map =
          source.frame.map_from_model(Eigen::Vector3f(points[i].position.data()).cast<double>());
      const Eigen::Array2d position = plan.coarse_grid.MapPositionToCell(point_in_map.head<2>());
      const bool is_in_grid =
          position.minCoeff() >= 0 && position.x() < cells.width() && position.y() < cells.height();
      if (!is_in_grid || point_in_map.z() > view.center.z()) continue;
      cells(static_cast<int>(position.x()), static_cast<int>(position.y()))
          .Add(static_cast<float>(point_in_map.z()),
               std::max(points[i].stddev * meters_per_unit, min_stddev_m));
    }
    progress.Advance(/*is_cached=*/false);
  }
  return cells;
}

// Applies a median filter to the valid `heights`, and removes the isolated ones.
Image<float> RemoveHeightSpikes(const Image<float>& heights) {
  Image<float> medians = ApplyMedianFilter(heights, 3);
  for (size_t i = 0; i < medians.size(); ++i)
    medians[i] = std::isnan(heights[i]) ? NAN : medians[i];
  return medians;
}

// Removes small connected components far below the ground. They result from repetitive texture such
// as crop rows, matched with an offset of one period, and from false matches of foliage.
void RemoveLowOutlierComponents(double camera_height_m, Image<float>& heights) {
  ThrowIfCancelled();
  constexpr double kMinComponentFraction = 0.02;
  constexpr double kMaxRelativeDepth = 0.12;  // Relative to the flight height above ground.
  const std::vector<float> valid_heights = SelectFiniteValues(heights);
  if (valid_heights.empty()) return;
  const double ground_height_m = ComputeQuantile(valid_heights, 0.05);
  const double threshold_m =
      ground_height_m - kMaxRelativeDepth * (camera_height_m - ground_height_m);
  UnionFind components(heights.size());
  for (size_t i = 0; i + heights.width() < heights.size(); ++i) {
    for (const size_t neighbor : {i + 1, i + heights.width()}) {
      const bool is_in_next_row = neighbor == i + 1 && neighbor % heights.width() == 0;
      if (!is_in_next_row &&
          std::abs(heights[i] - heights[neighbor]) < ground_height_m - threshold_m)
        components.Union(i, neighbor);
    }
  }
  std::vector<uint32_t> component_sizes(heights.size());
  for (size_t i = 0; i < heights.size(); ++i) ++component_sizes[components.Find(i)];
  for (size_t i = 0; i < heights.size(); ++i) {
    if (heights[i] < threshold_m &&
        component_sizes[components.Find(i)] <
            kMinComponentFraction * static_cast<double>(valid_heights.size()))
      heights[i] = NAN;
  }
}

Image<float> FillCoarseHoles(const Image<float>& heights, float cell_size_m) {
  constexpr int kFillRadiusCells = 100;
  constexpr float kStreakStddevCells = 4;
  Image<float> filled_heights = FillHolesFromBelow(
      heights, InterpolateHoles(heights),
      {Eigen::Vector2i::Zero(), Eigen::Vector2i(heights.width(), heights.height())},
      kFillRadiusCells, cell_size_m / 2);
  // The directional search leaves streaks, which a blur of only the filled cells removes.
  Image<float> weights = TransformImage(heights, [](float h) { return std::isnan(h) ? 1.0F : 0; });
  Image<float> sums = weights;
  std::ranges::transform(weights, filled_heights, sums.begin(), std::multiplies());
  weights = BlurImage(std::move(weights), kStreakStddevCells);
  sums = BlurImage(std::move(sums), kStreakStddevCells);
  for (size_t i = 0; i < heights.size(); ++i) {
    if (std::isnan(heights[i])) filled_heights[i] = sums[i] / weights[i];
  }
  return filled_heights;
}

}  // namespace

Image<float> ComputeCoarseHeights(const MapSource& source, bool has_vegetation, MapPlan& plan,
                                  Progress& progress) {
  constexpr int kCanopyGapRadiusCells = 3;
  const auto cell_size_m = static_cast<float>(plan.coarse_grid.cell_size.x());
  const float max_precise_stddev_m =
      kMaxPreciseStddevCells * cell_size_m / static_cast<float>(plan.cells_per_coarse_cell);
  const Image<CoarseCellPoints> cells = RasterizeCoarseCells(source, plan, progress);
  // A cell whose height range is within that of a slope takes the mean.
  const auto is_thick = [&](const CoarseCellPoints& cell) -> uint8_t {
    return cell.max_height_m - cell.min_height_m > 1.5F * cell_size_m;
  };
  const auto get_extrema = [&](float CoarseCellPoints::* extremum) {
    return TransformImage(cells, [&](const CoarseCellPoints& cell) {
      return is_thick(cell) ? cell.*extremum
                            : static_cast<float>(cell.weighted_height_sum / cell.weight_sum);
    });
  };
  const Image<float> top_heights = get_extrema(&CoarseCellPoints::max_height_m);
  Image<float> max_heights = RemoveHeightSpikes(top_heights);
  Image<float> min_heights = RemoveHeightSpikes(get_extrema(&CoarseCellPoints::min_height_m));
  const auto is_valid = [](float height) -> uint8_t { return std::isnan(height) ? 0 : 1; };
  if (std::ranges::none_of(min_heights, is_valid))
    throw Error("no surface was reconstructed in the map area");
  std::vector<double> camera_heights_m(plan.point_bounds.size());
  for (size_t view_index = 0; view_index < camera_heights_m.size(); ++view_index)
    camera_heights_m[view_index] = MapView(source, static_cast<int>(view_index)).center.z();
  for (Image<float>* heights : {&min_heights, &max_heights})
    RemoveLowOutlierComponents(ComputeMedian(camera_heights_m), *heights);
  plan.is_measured = TransformImage(max_heights, is_valid);

  Image<uint8_t> is_imprecise = TransformImage(cells, [&](const CoarseCellPoints& cell) -> uint8_t {
    return (is_thick(cell) ? cell.top_stddev_m : cell.min_stddev_m) > max_precise_stddev_m;
  });
  plan.surface_classes =
      ClassifySurfaces(top_heights, is_imprecise, TransformImage(cells, is_thick), cell_size_m);
  if (!has_vegetation)
    std::ranges::replace(plan.surface_classes, SurfaceClass::kCanopy, SurfaceClass::kOther);
  Image<float> foliage_heights(cells.width(), cells.height(), NAN), ground_candidates = min_heights;
  for (size_t i = 0; i < cells.size(); ++i) {
    if (plan.surface_classes[i] != SurfaceClass::kCanopy) continue;
    foliage_heights[i] = max_heights[i];
    if (cells[i].min_stddev_m > max_precise_stddev_m) ground_candidates[i] = NAN;
  }
  CloseCanopyGaps(kCanopyGapRadiusCells, INFINITY, foliage_heights);
  for (size_t i = 0; i < cells.size(); ++i) {
    if (is_valid(max_heights[i]) == 0) max_heights[i] = foliage_heights[i];
  }
  plan.min_heights = plan.max_heights = FillCoarseHoles(max_heights, cell_size_m);
  for (size_t i = 0; i < cells.size(); ++i) {
    if (is_valid(min_heights[i]) != 0) plan.min_heights[i] = min_heights[i];
  }
  return std::ranges::any_of(ground_candidates, is_valid) ? ground_candidates : min_heights;
}

}  // namespace relievo

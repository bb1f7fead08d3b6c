#include "relievo/geo/map_plan.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>
#include <utility>

#include "geo/raster/coarse_heights.h"
#include "geo/raster/crown_completion.h"
#include "geo/raster/ground_filter.h"
#include "geo/raster/height_grid.h"
#include "geo/raster/map_view.h"
#include "geo/raster/rectification_surface.h"
#include "geo/raster/view_selection.h"
#include "relievo/core/error.h"
#include "relievo/core/parallel.h"
#include "relievo/core/statistics.h"
#include "relievo/geo/map_resolution.h"

namespace relievo {
namespace {

// The extent and GSD of one view on the map, estimated from its points.
struct ViewFootprint {
  Eigen::AlignedBox2d point_bounds;
  // The remaining fields describe a sample of the points within the maximum off-nadir angle.
  Eigen::AlignedBox2d near_nadir_bounds;
  double median_height_m = NAN;
  double depth_map_gsd_m = NAN;
};

ViewFootprint EstimateViewFootprint(const MapSource& source, int view_index) {
  constexpr size_t kSampleStride = 61;
  const MapView view(source, view_index);
  const std::vector<CloudPoint> points = source.read_points(view_index);
  const float meters_per_unit = source.ComputeMetersPerModelUnit();
  ViewFootprint footprint;
  Eigen::AlignedBox3f bounds_in_model;
  std::vector<double> heights_m, gsds_m, precise_gsds_m;
  for (size_t i = 0; i < points.size(); ++i) {
    const Eigen::Vector3f point_in_model(points[i].position.data());
    bounds_in_model.extend(point_in_model);
    if (i % kSampleStride != 0) continue;
    const Eigen::Vector3d point_in_map = source.frame.map_from_model(point_in_model.cast<double>());
    if (view.ComputeNadirCosine(point_in_map) < MapView::kMinNadirCosine) continue;
    footprint.near_nadir_bounds.extend(point_in_map.head<2>());
    heights_m.push_back(point_in_map.z());
    gsds_m.push_back((view.cam_from_map * point_in_map).z() / view.camera.fx);
    if (points[i].stddev * meters_per_unit < gsds_m.back()) precise_gsds_m.push_back(gsds_m.back());
  }
  for (int i = 0; i < 8 && !points.empty(); ++i) {
    const Eigen::Vector3f corner =
        bounds_in_model.corner(static_cast<Eigen::AlignedBox3f::CornerType>(i));
    footprint.point_bounds.extend(source.frame.map_from_model(corner.cast<double>()).head<2>());
  }
  if (!heights_m.empty()) {
    footprint.median_height_m = ComputeMedian(heights_m);
    // Tree tops are nearer than the ground, but do not justify a finer resolution.
    footprint.depth_map_gsd_m = ComputeMedian(precise_gsds_m.empty() ? gsds_m : precise_gsds_m);
  }
  return footprint;
}

double RoundToTwoSignificantDigits(double value) {
  const double unit = std::pow(10, std::floor(std::log10(value)) - 1);
  return std::round(value / unit) * unit;
}

// Sets the grids, `gsd_m` and `point_bounds` of `plan`.
void SelectGrids(const MapSource& source, const MapOptions& options,
                 std::span<const ViewFootprint> footprints, MapPlan& plan) {
  constexpr double kMaxCoarseCellCount = 4e6, kBytesPerCoarseCell = 400, kMaxPixelCount = 2e11;
  std::vector<double> heights_m, depth_map_gsds_m, image_gsds_m;
  Eigen::AlignedBox2d bounds;
  for (int view_index = 0; view_index < std::ssize(footprints); ++view_index) {
    const ViewFootprint& footprint = footprints[view_index];
    plan.point_bounds.push_back(footprint.point_bounds);
    if (std::isnan(footprint.median_height_m)) continue;
    bounds.extend(footprint.near_nadir_bounds);
    heights_m.push_back(footprint.median_height_m);
    depth_map_gsds_m.push_back(footprint.depth_map_gsd_m);
    image_gsds_m.push_back(
        footprint.depth_map_gsd_m * source.views.GetViews()[view_index].camera.fx /
        GetIntrinsics(source.views.GetOriginalCamera(view_index)).focal_length_px.x());
  }
  if (heights_m.empty()) throw Error("no image faces the map plane");
  for (int view_index = 0; view_index < std::ssize(footprints); ++view_index)
    bounds.extend(ComputeFootprintBounds(MapView(source, view_index), ComputeMedian(heights_m)));
  if (!options.boundary.empty()) {
    Eigen::AlignedBox2d boundary_bounds;
    for (const PolygonRing& ring : options.boundary) {
      for (const Eigen::Vector2d& vertex : ring) boundary_bounds.extend(vertex);
    }
    if (bounds.clamp(boundary_bounds).isEmpty())
      throw Error("the boundary is outside the area covered by the images");
  }

  const double depth_map_gsd_m = ComputeMedian(depth_map_gsds_m);
  plan.gsd_m = ComputeMedian(image_gsds_m);
  const double pixel_size_m = options.pixel_size_m.value_or(
      RoundToTwoSignificantDigits(std::max(plan.gsd_m, depth_map_gsd_m / 2)));
  if (pixel_size_m < kMinPixelSizeGsds * plan.gsd_m ||
      bounds.volume() > kMaxPixelCount * pixel_size_m * pixel_size_m) {
    throw Error(
        "resolution {:.3g} is too fine for an area of {:.4g} x {:.4g} and images with a GSD of "
        "{:.3g}",
        pixel_size_m, bounds.sizes().x(), bounds.sizes().y(), plan.gsd_m);
  }
  plan.pixels_per_cell = static_cast<int>(
      std::bit_floor(std::max(1U, static_cast<unsigned>(1.4 * depth_map_gsd_m / pixel_size_m))));
  plan.tile_size_cells = std::min(1024, 2048 / plan.pixels_per_cell);
  const double cell_size_m = pixel_size_m * plan.pixels_per_cell;
  const double max_coarse_cell_count = std::clamp(options.memory_bytes / kBytesPerCoarseCell,
                                                  kMaxCoarseCellCount / 40, kMaxCoarseCellCount);
  while (bounds.volume() >
         max_coarse_cell_count * std::pow(cell_size_m * plan.cells_per_coarse_cell, 2))
    plan.cells_per_coarse_cell *= 2;
  const double coarse_cell_size_m = cell_size_m * plan.cells_per_coarse_cell;
  const Eigen::Array2d min_cell = (bounds.min() / coarse_cell_size_m).array().floor(),
                       max_cell = (bounds.max() / coarse_cell_size_m).array().floor() + 1;
  plan.coarse_grid = {{min_cell.x() * coarse_cell_size_m, max_cell.y() * coarse_cell_size_m},
                      {coarse_cell_size_m, -coarse_cell_size_m},
                      static_cast<int>(max_cell.x() - min_cell.x()),
                      static_cast<int>(max_cell.y() - min_cell.y())};
}

// Crops the grid and layers of `plan` to the coarse cells that the orthomosaic covers.
void CropToCoveredCells(MapPlan& plan) {
  Eigen::AlignedBox2i box;
  for (int y = 0; y < plan.coarse_grid.height; ++y) {
    for (int x = 0; x < plan.coarse_grid.width; ++x) {
      if (plan.is_measured(x, y) != 0 || plan.overlap_counts(x, y) >= 2)
        box.extend(Eigen::Vector2i(x, y));
    }
  }
  box.max() += Eigen::Vector2i::Ones();
  plan.coarse_grid = plan.coarse_grid.Crop(box);
  for (Image<float>* layer :
       {&plan.ground_heights, &plan.ground_reliefs, &plan.max_heights, &plan.min_heights})
    *layer = CropToBox(*layer, box);
  for (Image<uint8_t>* layer : {&plan.is_measured, &plan.overlap_counts})
    *layer = CropToBox(*layer, box);
  plan.surface_classes = CropToBox(plan.surface_classes, box);
}

}  // namespace

MapPlan ComputeMapPlan(const MapSource& source, const MapOptions& options, Progress& progress) {
  const auto view_count = static_cast<int>(source.views.GetViews().size());
  progress.BeginStage("map plan", 3 * view_count);
  std::vector<ViewFootprint> footprints(view_count);
  ParallelForWithMemoryLimit(options.memory_bytes,
                             sizeof(CloudPoint) * source.views.max_pixel_count(), view_count,
                             [&](int view_index) {
                               footprints[view_index] = EstimateViewFootprint(source, view_index);
                               progress.Advance(/*is_cached=*/false);
                             });
  MapPlan plan{.boundary = options.boundary};
  SelectGrids(source, options, footprints, plan);
  // An orthophoto on an arbitrary plane has no ground, and its rough surfaces are ornament.
  const bool has_vegetation = options.should_filter_ground;
  const Image<float> measured_min_heights =
      ComputeCoarseHeights(source, has_vegetation, plan, progress);
  GroundModel ground =
      options.should_filter_ground
          ? EstimateGround(measured_min_heights, plan.coarse_grid.cell_size.x(),
                           options.ground_filter)
          : GroundModel{plan.min_heights, {plan.coarse_grid.width, plan.coarse_grid.height, 0}};
  plan.ground_heights = std::move(ground.heights);
  plan.ground_reliefs = std::move(ground.reliefs);
  CountOverlappingViews(source, plan);
  CropToCoveredCells(plan);
  plan.inferred_crown_heights = Image<float>(plan.coarse_grid.width, plan.coarse_grid.height, NAN);
  if (has_vegetation) CompleteCrowns(source, plan);
  plan.rectification_heights = ComputeCoarseRectificationHeights(plan);
  SelectCoarseCellViews(source, plan, progress);
  progress.EndStage();
  return plan;
}

}  // namespace relievo

#include "geo/raster/view_selection.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "geo/raster/coverage.h"
#include "geo/raster/height_grid.h"
#include "geo/raster/map_view.h"
#include "geo/raster/morphology.h"
#include "geo/raster/seam_optimization.h"
#include "relievo/core/parallel.h"
#include "relievo/fusion/valid_region.h"

namespace relievo {
namespace {

// Returns the box of coarse cells that contains the footprint and the nadir point of `view`.
Eigen::AlignedBox2i FindFootprintCells(const MapPlan& plan, const MapView& view,
                                       const Image<float>& heights, float min_height_m) {
  // In mountains, the global `min_height_m` overestimates most footprints, so it is refined to the
  // minimum inside the box.
  for (int iteration = 0;; ++iteration) {
    const Eigen::AlignedBox2i box = FindIntersectingCells(
        plan.coarse_grid, ComputeFootprintBounds(view, min_height_m).extend(view.center.head<2>()));
    if (iteration == 2 || box.sizes().minCoeff() <= 0) return box;
    min_height_m = INFINITY;
    for (int y = box.min().y(); y < box.max().y(); ++y) {
      min_height_m =
          std::min(min_height_m,
                   Eigen::ArrayXf::Map(&heights(box.min().x(), y), box.sizes().x()).minCoeff());
    }
  }
}

// Calls `visit(x, y, point_in_map, point_in_cam)`, in parallel, for each coarse cell of `box` that
// is in the frustum of `view` and within its maximum off-nadir angle.
template <typename Visitor>
void ForEachCellInFrustum(const MapPlan& plan, const Image<float>& heights, const MapView& view,
                          const Eigen::AlignedBox2i& box, Visitor visit) {
  ParallelFor(std::max(0, box.sizes().y()), [&](int row) {
    for (int x = box.min().x(), y = box.min().y() + row; x < box.max().x(); ++x) {
      Eigen::Vector3d point_in_map;
      point_in_map << plan.coarse_grid.CellToMapPosition({x + 0.5, y + 0.5}), heights(x, y);
      const Eigen::Vector3d point_in_cam = view.cam_from_map * point_in_map;
      if (view.camera.IsInFrustum(point_in_cam) &&
          view.ComputeNadirCosine(point_in_map) > MapView::kMinNadirCosine)
        visit(x, y, point_in_map, point_in_cam);
    }
  });
}

// Factors on the quality of a candidate view. Their logarithms compete with the cost of a seam.
constexpr float kOccludedQualityFactor = 1e-12F;
constexpr float kNearlyOccludedQualityFactor = 1e-4F;
constexpr float kBehindCanopyQualityFactor = 0.3F;
constexpr float kOutlierQualityFactor = 0.15F;

// The visibility of the coarse cells, accumulated over the views.
struct CoarseVisibility {
  explicit CoarseVisibility(const MapPlan& plan)
      : dilated_heights(DilateImage(plan.rectification_heights)),
        min_height_m(std::ranges::min(plan.rectification_heights)),
        is_in_frustum(plan.coarse_grid.width, plan.coarse_grid.height, 0),
        is_visible(is_in_frustum),
        unoccluded_candidates(is_in_frustum.size()) {}

  Image<float> dilated_heights;  // The occluders, with a margin for the errors of their outlines.
  float min_height_m;
  Image<uint8_t> is_in_frustum, is_visible;              // In any view.
  std::vector<ViewCandidateList> unoccluded_candidates;  // Only their colors are the cell's own.
};

// Inserts a view into the candidate lists of the coarse cells in its frustum.
void AddViewCandidates(const MapSource& source, int view_index, CoarseVisibility& visibility,
                       MapPlan& plan) {
  constexpr float kMaskMarginPx = 3;
  const MapView view(source, view_index);
  const Image<float>& heights = plan.rectification_heights;
  const Eigen::AlignedBox2i box = FindFootprintCells(plan, view, heights, visibility.min_height_m);
  if (box.sizes().minCoeff() <= 0) return;
  Eigen::Vector3d viewpoint;
  viewpoint << plan.coarse_grid.Crop(box).MapPositionToCell(view.center.head<2>()), view.center.z();
  const auto compute_viewshed = [&](const Image<float>& occluder_heights) {
    return ComputeViewshedDepths(GetSubspan(occluder_heights.pixels(), box), viewpoint);
  };
  const Image<float> viewshed_depths = compute_viewshed(heights);
  const Image<float> dilated_viewshed_depths = compute_viewshed(visibility.dilated_heights);
  const Image<float> canopy_viewshed_depths = compute_viewshed(plan.max_heights);
  const ColorImage image = source.views.ReadColorImage(view_index);
  const ValidImageRegion valid_region(source.views, view_index);
  const double cell_size_m = plan.coarse_grid.cell_size.x();
  ForEachCellInFrustum(
      plan, heights, view, box,
      [&](int x, int y, const Eigen::Vector3d& point_in_map, const Eigen::Vector3d& point_in_cam) {
        const Eigen::Vector2f pixel = view.camera.Project(point_in_cam).cast<float>();
        if (!valid_region.ContainsBox({pixel, pixel}, kMaskMarginPx)) return;
        const Eigen::Vector3d top_in_map(point_in_map.x(), point_in_map.y(),
                                         plan.max_heights(x, y));
        if (view.camera.IsInFrustum(view.cam_from_map * top_in_map))
          visibility.is_in_frustum(x, y) = 1;
        // At the edge of a roof, the view should also show the ground in the cell.
        const bool is_canopy = plan.surface_classes(x, y) == SurfaceClass::kCanopy;
        const float floor_m = is_canopy ? heights(x, y) : plan.min_heights(x, y);
        const auto is_floor_occluded = [&](const Image<float>& depths, float occluder_height_m) {
          return depths(x - box.min().x(), y - box.min().y()) + occluder_height_m - floor_m >
                 cell_size_m;
        };
        const bool is_occluded = is_floor_occluded(viewshed_depths, heights(x, y));
        const bool is_nearly_occluded =
            is_floor_occluded(dilated_viewshed_depths, visibility.dilated_heights(x, y));
        const bool is_behind_canopy =
            !is_canopy && is_floor_occluded(canopy_viewshed_depths, plan.max_heights(x, y));
        if (!is_occluded) visibility.is_visible(x, y) = 1;
        const float quality =
            ComputeViewQuality(view.camera, point_in_cam.cast<float>(),
                               static_cast<float>(view.ComputeNadirCosine(point_in_map))) *
            (is_occluded          ? kOccludedQualityFactor
             : is_nearly_occluded ? kNearlyOccludedQualityFactor
             : is_behind_canopy   ? kBehindCanopyQualityFactor
                                  : 1);
        const int cell_index = y * plan.coarse_grid.width + x;
        if (!plan.view_graph.candidates[cell_index].AcceptsQuality(quality)) return;
        // The cell's color is the mean of 4x4 samples.
        const auto spacing_px =
            static_cast<float>(cell_size_m / 4 * view.camera.fx / point_in_cam.z());
        ColorVector color_sum = ColorVector::Zero();
        for (int i = 0; i < 16; ++i) {
          const int column = i % 4, row = i / 4;
          color_sum += ToColorVector(
              image.AtClamped(static_cast<int>(pixel.x() + spacing_px * (column - 1.5F)),
                              static_cast<int>(pixel.y() + spacing_px * (row - 1.5F))));
        }
        const ViewCandidate candidate{view_index, quality, ToColor(color_sum / 16)};
        plan.view_graph.candidates[cell_index].Insert(candidate);
        if (!is_occluded) visibility.unoccluded_candidates[cell_index].Insert(candidate);
      });
}

// Lowers the quality of the candidates that show something else than most views, such as a moving
// vehicle, and removes them from `color_graph`.
void PenalizePhotometricOutliers(ViewSelectionGraph& color_graph, MapPlan& plan) {
  RejectPhotometricOutliers(plan.exposure_gains, color_graph);
  ParallelForBatched(plan.surface_classes.size(), [&](size_t i) {
    if (plan.surface_classes[i] == SurfaceClass::kCanopy) return;
    ViewCandidateList& candidates = plan.view_graph.candidates[i];
    for (ViewCandidate candidate : std::exchange(candidates, {})) {
      if (color_graph.candidates[i].Find(candidate.view_index) == nullptr)
        candidate.quality *= kOutlierQualityFactor;
      candidates.Insert(candidate);
    }
  });
}

// Returns the cost of a seam in each coarse cell, apart from the color difference.
Image<float> ComputeSeamCosts(const MapPlan& plan) {
  // Each view displaces a tree above the rectification surface away from its nadir. A seam through
  // its base could remove it, without any color difference.
  constexpr float kBaseCost = 0.5F, kDisplacedCost = 8.0F;
  Image<float> costs(plan.coarse_grid.width, plan.coarse_grid.height);
  const auto cell_size_m = static_cast<float>(plan.coarse_grid.cell_size.x());
  for (size_t i = 0; i < costs.size(); ++i) {
    const float height_cells = (plan.max_heights[i] - plan.rectification_heights[i]) / cell_size_m;
    costs[i] = kBaseCost + std::clamp(height_cells, 0.0F, kDisplacedCost);
  }
  return DilateImage(std::move(costs));
}

}  // namespace

void CountOverlappingViews(const MapSource& source, MapPlan& plan) {
  plan.overlap_counts = {plan.coarse_grid.width, plan.coarse_grid.height, 0};
  const float min_height_m = std::ranges::min(plan.ground_heights);
  // The overlapping views of one image count once.
  Image<int> last_counted_indices(plan.coarse_grid.width, plan.coarse_grid.height, -1);
  for (int view_index = 0; view_index < std::ssize(source.views.GetViews()); ++view_index) {
    const MapView view(source, view_index);
    const int first_index = source.views.GetFirstViewIndex(view_index);
    ForEachCellInFrustum(
        plan, plan.ground_heights, view,
        FindFootprintCells(plan, view, plan.ground_heights, min_height_m),
        [&](int x, int y, const auto& /*point_in_map*/, const auto& /*point_in_cam*/) {
          if (std::exchange(last_counted_indices(x, y), first_index) == first_index) return;
          plan.overlap_counts(x, y) += plan.overlap_counts(x, y) < 255 ? 1 : 0;
        });
  }
}

void SelectCoarseCellViews(const MapSource& source, MapPlan& plan, Progress& progress) {
  constexpr float kSeamDecayLengthCells = 40;
  const int width = plan.coarse_grid.width, height = plan.coarse_grid.height;
  const auto view_count = static_cast<int>(source.views.GetViews().size());
  ViewSelectionGraph& graph = plan.view_graph;
  graph.candidates.resize(plan.max_heights.size());
  CoarseVisibility visibility(plan);
  for (int view_index = 0; view_index < view_count; ++view_index) {
    AddViewCandidates(source, view_index, visibility, plan);
    progress.Advance(/*is_cached=*/false);
  }
  ComputeCoverage(visibility.is_in_frustum, visibility.is_visible, plan);
  ViewSelectionGraph color_graph{.candidates = std::move(visibility.unoccluded_candidates)};
  const Image<uint8_t> is_needed = DilateImage(plan.has_height);
  const auto get_node_index = [&](int x, int y) {
    return plan.max_heights.Contains(x, y) ? y * width + x : -1;
  };
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      color_graph.neighbors.push_back({get_node_index(x - 1, y), get_node_index(x + 1, y),
                                       get_node_index(x, y - 1), get_node_index(x, y + 1)});
      if (is_needed(x, y) == 0)
        color_graph.candidates[y * width + x] = graph.candidates[y * width + x] = {};
    }
  }
  plan.exposure_gains = EstimateExposureGains(color_graph, source.views.GetViews());
  PenalizePhotometricOutliers(color_graph, plan);
  plan.selected_views =
      OptimizeSeams(graph.candidates, plan.exposure_gains, ComputeSeamCosts(plan));
  plan.color_offsets = ComputeSeamLevelingOffsets(color_graph, plan.selected_views,
                                                  plan.exposure_gains, kSeamDecayLengthCells);
}

}  // namespace relievo

#include "geo/raster/crown_completion.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>

#include "geo/raster/height_grid.h"
#include "geo/raster/map_view.h"
#include "geo/raster/morphology.h"

#include "relievo/core/cancellation.h"

namespace relievo {
namespace {

// A lower object is not a crown, and a crown is not raised by less. In coarse cells.
constexpr float kMinCrownHeightCells = 4;

// Returns the height that a crown would have near each fragment, or NaN where it would be too wide
// or would not cover the known surface.
Image<float> ExtrapolateCrowns(const MapPlan& plan, const Image<uint8_t>& is_fragment) {
  constexpr float kCrownSlope = 0.5F;
  constexpr float kMaxRadiusPerHeight = 0.35F;
  const auto cell_size_m = static_cast<float>(plan.coarse_grid.cell_size.x());
  // Both are negated, because the filter computes minima.
  Image<float> heights(is_fragment.width(), is_fragment.height(), INFINITY), radii = heights;
  for (size_t i = 0; i < heights.size(); ++i) {
    if (is_fragment[i] == 0) continue;
    heights[i] = -plan.max_heights[i];
    radii[i] = kMaxRadiusPerHeight * (plan.ground_heights[i] - plan.max_heights[i]);
  }
  const auto is_any_cell = [](int /*x*/, int /*y*/) { return true; };
  LimitSlope(kCrownSlope * cell_size_m, is_any_cell, heights);
  LimitSlope(cell_size_m, is_any_cell, radii);
  for (size_t i = 0; i < heights.size(); ++i) {
    const bool is_higher = -heights[i] > plan.max_heights[i] + kMinCrownHeightCells * cell_size_m;
    heights[i] = radii[i] < 0 && is_higher ? -heights[i] : NAN;
  }
  return heights;
}

// Returns 1 where the point at `heights` is in a view, and no view has a depth behind it.
Image<float> FindUncontradictedCells(const MapSource& source, const MapPlan& plan,
                                     const Image<float>& heights) {
  constexpr int kContradicted = -1;
  const double tolerance_m = 2 * plan.coarse_grid.cell_size.x();
  const float min_height_m = std::ranges::min(plan.max_heights);
  Image<int> view_counts(heights.width(), heights.height(), 0);
  for (int view_index = 0; view_index < std::ssize(source.views.GetViews()); ++view_index) {
    ThrowIfCancelled();
    const MapView view(source, view_index);
    const Eigen::AlignedBox2i box = FindIntersectingCells(
        plan.coarse_grid, ComputeFootprintBounds(view, min_height_m).extend(view.center.head<2>()));
    const float meters_per_unit = source.ComputeMetersPerModelUnit();
    Image<float> depths;
    for (int y = box.min().y(); y < box.max().y(); ++y) {
      for (int x = box.min().x(); x < box.max().x(); ++x) {
        if (std::isnan(heights(x, y)) || view_counts(x, y) == kContradicted) continue;
        Eigen::Vector3d point_in_map;
        point_in_map << plan.coarse_grid.CellToMapPosition({x + 0.5, y + 0.5}), heights(x, y);
        const Eigen::Vector3d point_in_cam = view.cam_from_map * point_in_map;
        if (!view.camera.IsInFrustum(point_in_cam)) continue;
        if (depths.empty()) depths = source.views.ReadDepthChannel(view_index);
        const Eigen::Vector2i pixel = view.camera.Project(point_in_cam).cast<int>();
        const bool is_free =
            depths(pixel.x(), pixel.y()) * meters_per_unit > point_in_cam.z() + tolerance_m;
        view_counts(x, y) = is_free ? kContradicted : view_counts(x, y) + 1;
      }
    }
  }
  return TransformImage(view_counts, [](int count) { return count > 0 ? 1.0F : 0; });
}

}  // namespace

void CompleteCrowns(const MapSource& source, MapPlan& plan) {
  const auto min_height_m =
      static_cast<float>(kMinCrownHeightCells * plan.coarse_grid.cell_size.x());
  const auto is_raised_canopy = [&](size_t i) {
    return plan.surface_classes[i] == SurfaceClass::kCanopy &&
           plan.max_heights[i] > plan.ground_heights[i] + min_height_m;
  };
  Image<uint8_t> is_fragment = plan.is_measured;
  for (size_t i = 0; i < is_fragment.size(); ++i) is_fragment[i] &= is_raised_canopy(i) ? 1 : 0;
  const Image<float> heights = ExtrapolateCrowns(plan, is_fragment);
  Image<float> occupancy = FindUncontradictedCells(source, plan, heights);
  for (size_t i = 0; i < occupancy.size(); ++i) {
    if (is_fragment[i] != 0 && std::isnan(heights[i])) occupancy[i] = 1;
  }
  // Single rays pass through gaps in the foliage, or lack a depth by chance.
  occupancy = BlurImage(std::move(occupancy), 1.5F);
  Image<uint8_t> is_inferred(heights.width(), heights.height(), 0);
  for (size_t i = 0; i < heights.size(); ++i) {
    if (std::isnan(heights[i]) || occupancy[i] < 0.5F) continue;
    is_inferred[i] = 1;
    plan.max_heights[i] = heights[i];
    plan.surface_classes[i] = SurfaceClass::kCanopy;
  }
  // The points of an adjacent fragment may cover only part of its cell.
  is_inferred = DilateImage(std::move(is_inferred));
  plan.inferred_crown_heights = plan.max_heights;
  for (size_t i = 0; i < heights.size(); ++i) {
    if (is_inferred[i] == 0 || !is_raised_canopy(i)) plan.inferred_crown_heights[i] = NAN;
  }
}

void AddInferredCrowns(const MapPlan& plan, const Eigen::AlignedBox2i& box, Image<float>& dsm) {
  const auto upsample = [&](auto to_float) {
    return UpsampleGrid(plan.inferred_crown_heights, plan.cells_per_coarse_cell, box, to_float);
  };
  const Image<float> weights = upsample([](float h) { return std::isnan(h) ? 0 : 1.0F; });
  const Image<float> sums = upsample([](float h) { return std::isnan(h) ? 0 : h; });
  const auto min_height_m =
      static_cast<float>(kMinCrownHeightCells * plan.coarse_grid.cell_size.x());
  for (size_t i = 0; i < dsm.size(); ++i) {
    if (weights[i] > 0.4F && sums[i] / weights[i] > dsm[i] + min_height_m)
      dsm[i] = sums[i] / weights[i];
  }
}

}  // namespace relievo

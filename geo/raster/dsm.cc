#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>

#include "geo/raster/coverage.h"
#include "geo/raster/crown_completion.h"
#include "geo/raster/height_grid.h"
#include "geo/raster/hole_filling.h"
#include "geo/raster/map_view.h"
#include "relievo/geo/elevation.h"

namespace relievo {
namespace {

constexpr int kCanopyGapRadiusCells = 5;
// The radius of a matching window at half the matching resolution.
constexpr int kCrownRimCells = 2;

// The highest surface of the points in each cell, as the inverse-variance weighted mean height.
class HighestSurface {
 public:
  explicit HighestSurface(const MapGrid& grid)
      : heights_(grid.width, grid.height, NAN), weights_(grid.width, grid.height) {}

  // Points within `tolerance_m` of the surface belong to it.
  void AddPoint(const Eigen::Vector3f& position, float stddev_m, float tolerance_m) {
    const int x = static_cast<int>(position.x()), y = static_cast<int>(position.y());
    const float weight = 1 / (stddev_m * stddev_m), residual_m = position.z() - heights_(x, y);
    if (!(residual_m <= tolerance_m)) {
      heights_(x, y) = position.z();
      weights_(x, y) = weight;
    } else if (residual_m >= -tolerance_m) {
      weights_(x, y) += weight;
      heights_(x, y) += residual_m * weight / weights_(x, y);
    }
  }

  Image<float> ReleaseHeights() && { return std::move(heights_); }

 private:
  Image<float> heights_, weights_;
};

// NaN in cells without such points.
struct PointHeights {
  Image<float> precise, imprecise;
};

PointHeights RasterizeHighestPoints(const MapSource& source, const MapPlan& plan,
                                    const MapGrid& grid) {
  const Eigen::Vector2d center = grid.CellToMapPosition({grid.width / 2.0, grid.height / 2.0});
  const Eigen::Vector3d linearization_point(
      center.x(), center.y(),
      InterpolateHeight(plan.max_heights, plan.coarse_grid.MapPositionToCell(center)));
  const Eigen::Affine3f grid_from_model =
      (Eigen::Scaling(1 / grid.cell_size.x(), 1 / grid.cell_size.y(), 1.0) *
       Eigen::Translation3d(-grid.origin.x(), -grid.origin.y(), 0) *
       source.frame.map_from_model.LinearizeAt(source.frame.model_from_map(linearization_point)))
          .cast<float>();
  const auto cell_size_m = static_cast<float>(grid.cell_size.x());
  HighestSurface precise(grid), imprecise(grid);
  for (int view_index = 0; view_index < std::ssize(plan.point_bounds); ++view_index) {
    const Eigen::AlignedBox2d& point_bounds = plan.point_bounds[view_index];
    if (point_bounds.isEmpty() || FindIntersectingCells(grid, point_bounds).volume() <= 0) continue;
    const double camera_height_m = MapView(source, view_index).center.z();
    const float meters_per_unit = source.ComputeMetersPerModelUnit();
    for (const CloudPoint& point : source.read_points(view_index)) {
      const Eigen::Vector3f position = grid_from_model * Eigen::Vector3f(point.position.data());
      if (!(position.x() >= 0 && position.y() >= 0 && position.x() < grid.width &&
            position.y() < grid.height && position.z() < camera_height_m))
        continue;
      const float stddev_m =
          std::max(point.stddev * meters_per_unit, kMinStddevCells * cell_size_m);
      (stddev_m > kMaxPreciseStddevCells * cell_size_m ? imprecise : precise)
          .AddPoint(position, stddev_m, std::max(1.5F * cell_size_m, 2 * stddev_m));
    }
  }
  return {std::move(precise).ReleaseHeights(), std::move(imprecise).ReleaseHeights()};
}

// Median filters close the gaps between points and preserve edges. They also dilate roofs by about
// one cell, which causes smaller orthomosaic artifacts than eroded roofs.
Image<float> ClosePointGaps(const Image<float>& heights) {
  return ApplyMedianFilter(ApplyMedianFilter(heights, 2), 3);
}

// Extends the crowns of `heights` by one cell over the holes and the much lower cells around them.
// A window on the rim of a crown matches the static ground behind it, so the rim has no points.
template <typename Predicate>
Image<float> ExtendCrownRims(const Image<float>& heights, float min_step_m, Predicate is_canopy) {
  Image<float> extended = heights;
  for (int y = 0; y < heights.height(); ++y) {
    for (int x = 0; x < heights.width(); ++x) {
      if (std::isnan(heights(x, y)) || !is_canopy(x, y)) continue;
      for (const auto& [dx, dy] : {std::pair(1, 0), {-1, 0}, {0, 1}, {0, -1}}) {
        if (heights.Contains(x + dx, y + dy) &&
            !(extended(x + dx, y + dy) > heights(x, y) - min_step_m))
          extended(x + dx, y + dy) = heights(x, y);
      }
    }
  }
  return extended;
}

// Returns true if an imprecise height replaces the precise one, which is `overhang_cells` lower or
// NaN. The ground under a tree is often measured from the side, but coarse matching also smears
// roof edges into ramps.
bool ShouldUseImpreciseHeight(SurfaceClass surface_class, float overhang_cells) {
  switch (surface_class) {
    case SurfaceClass::kCanopy:
      return !(overhang_cells <= 4);
    case SurfaceClass::kOther:
      return !(overhang_cells <= 24);
    case SurfaceClass::kRoofEdge:
      return std::isnan(overhang_cells);
    case SurfaceClass::kWallBase:
      return false;
  }
  std::unreachable();
}

// Returns the heights of the DSM cells in `box`, or NaN where there are no points.
Image<float> ComputeMeasuredHeights(const MapSource& source, const MapPlan& plan,
                                    const Eigen::AlignedBox2i& box) {
  const auto cell_size_m = static_cast<float>(plan.dsm_grid().cell_size.x());
  PointHeights points = RasterizeHighestPoints(source, plan, plan.dsm_grid().Crop(box));
  const auto get_surface_class = [&](int x, int y) {
    return plan.surface_classes.AtClamped((box.min().x() + x) / plan.cells_per_coarse_cell,
                                          (box.min().y() + y) / plan.cells_per_coarse_cell);
  };
  // A canopy has gaps however precise its points are.
  for (int y = 0; y < points.precise.height(); ++y) {
    for (int x = 0; x < points.precise.width(); ++x) {
      if (!std::isnan(points.precise(x, y)) && get_surface_class(x, y) == SurfaceClass::kCanopy)
        points.imprecise(x, y) = std::fmax(points.imprecise(x, y), points.precise(x, y));
    }
  }
  CloseCanopyGaps(kCanopyGapRadiusCells, 2 * kCanopyGapRadiusCells * cell_size_m, points.imprecise);
  const Image<float> imprecise_heights = ClosePointGaps(points.imprecise);
  Image<float> heights = ClosePointGaps(points.precise);
  for (int y = 0; y < heights.height(); ++y) {
    for (int x = 0; x < heights.width(); ++x) {
      if (std::isnan(imprecise_heights(x, y))) continue;
      if (ShouldUseImpreciseHeight(get_surface_class(x, y),
                                   (imprecise_heights(x, y) - heights(x, y)) / cell_size_m))
        heights(x, y) = imprecise_heights(x, y);
    }
  }
  for (int i = 0; i < kCrownRimCells; ++i) {
    heights = ExtendCrownRims(heights, 2 * kCanopyGapRadiusCells * cell_size_m, [&](int x, int y) {
      return get_surface_class(x, y) == SurfaceClass::kCanopy;
    });
  }
  return heights;
}

}  // namespace

Image<float> ComputeDsmTile(const MapSource& source, const MapPlan& plan, int tile_index) {
  constexpr int kFillRadiusCells = 40;  // Maximum distance from a hole to its source heights.
  constexpr int kMarginCells = kFillRadiusCells + 2 * kCanopyGapRadiusCells + kCrownRimCells + 6;
  const Eigen::AlignedBox2i tile_box = plan.GetTileBox(tile_index);
  // Outside the mapped area, heights serve only as occluders.
  Image<float> dsm = UpsampleGrid(plan.max_heights, plan.cells_per_coarse_cell, tile_box);
  const Eigen::AlignedBox2i covered_box = FindCoveredBounds(plan, tile_box);
  if (covered_box.isEmpty()) return dsm;
  const Eigen::AlignedBox2i box = ExpandBox(covered_box, kMarginCells);
  const Image<float> heights = ApplyMedianFilter(
      FillHolesFromBelow(ComputeMeasuredHeights(source, plan, box),
                         UpsampleGrid(plan.min_heights, plan.cells_per_coarse_cell, box),
                         ExpandBox(covered_box.translated(-box.min()), 1), kFillRadiusCells,
                         static_cast<float>(plan.dsm_grid().cell_size.x())),
      1);
  const Eigen::Vector2i offset = covered_box.min() - tile_box.min();
  for (int y = 0; y < covered_box.sizes().y(); ++y) {
    std::copy_n(&heights(kMarginCells, kMarginCells + y), covered_box.sizes().x(),
                &dsm(offset.x(), offset.y() + y));
  }
  AddInferredCrowns(plan, tile_box, dsm);
  return dsm;
}

Image<float> MaskDsmTile(const MapPlan& plan, const Eigen::Vector2i& first_cell, Image<float> dsm) {
  const Image<uint8_t> is_covered = RasterizeCoverage(
      plan, {first_cell, first_cell + Eigen::Vector2i(dsm.width(), dsm.height())});
  for (size_t i = 0; i < dsm.size(); ++i) dsm[i] = is_covered[i] != 0 ? dsm[i] : NAN;
  return dsm;
}

}  // namespace relievo

#include "relievo/geo/point_classification.h"

#include <algorithm>
#include <cmath>

#include "geo/raster/height_grid.h"
#include "relievo/geo/boundary.h"

namespace relievo {
namespace {

MapGrid MakeBoundingGrid(std::span<const PolygonRing> rings) {
  constexpr int kSizeCells = 4096;
  Eigen::AlignedBox2d bounds;
  for (const PolygonRing& ring : rings) {
    for (const Eigen::Vector2d& vertex : ring) bounds.extend(vertex);
  }
  return {bounds.corner(Eigen::AlignedBox2d::TopLeft),
          bounds.sizes().cwiseMax(1e-3).cwiseProduct(Eigen::Vector2d(1, -1)) / kSizeCells,
          kSizeCells, kSizeCells};
}

}  // namespace

PointClass ClassifyPoint(const MapPlan* plan, const Eigen::Vector3d& point_in_map) {
  if (plan == nullptr) return PointClass::kNeverClassified;
  const Eigen::Vector2d coarse_position =
      plan->coarse_grid.MapPositionToCell(point_in_map.head<2>());
  const float ground_height_m = InterpolateHeight(plan->ground_heights, coarse_position);
  const double tolerance_m =
      std::min(0.1 + 3 * plan->dsm_grid().cell_size.x(), 0.2 + 4 * plan->gsd_m) +
      InterpolateHeight(plan->ground_reliefs, coarse_position);
  return std::abs(point_in_map.z() - ground_height_m) < tolerance_m ? PointClass::kGround
                                                                    : PointClass::kNonGround;
}

BoundaryMask::BoundaryMask(std::span<const PolygonRing> boundary, const MapPlan* plan)
    : has_boundary_(!boundary.empty()) {
  if (!has_boundary_) return;
  grid_ = plan != nullptr ? plan->coarse_grid.Subdivide(4) : MakeBoundingGrid(boundary);
  is_inside_ = RasterizeBoundary(boundary, grid_);
}

bool BoundaryMask::Contains(const Eigen::Vector3d& point_in_map) const {
  if (!has_boundary_) return true;
  const Eigen::Array2i cell = grid_.MapPositionToCell(point_in_map.head<2>())
                                  .array()
                                  .floor()
                                  .max(-1)
                                  .min(INT32_MAX)
                                  .cast<int>();
  return is_inside_.Contains(cell.x(), cell.y()) && is_inside_(cell.x(), cell.y()) != 0;
}

}  // namespace relievo

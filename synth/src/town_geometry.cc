#include "synth/src/town_geometry.h"

#include <cmath>

#include "relievo/synth/town.h"
#include "synth/src/foliage.h"

namespace relievo {
namespace {

// Joins each vertex of the footprint to the crest. The flanks continue below the ground mesh.
void AddStockpile(const Town& town, const Town::Stockpile& stockpile, GeometryBuilder& builder) {
  constexpr double kFlankExtension = 1.1;
  const PolygonRing footprint = town.ComputeFootprint(stockpile);
  const auto vertex_count = static_cast<int>(footprint.size());
  builder.AddTwoColorMaterial({0.62F, 0.56F, 0.45F}, {0.48F, 0.44F, 0.38F});
  builder.AddParametricSurface(vertex_count, 1, [&](double u, double v) {
    const Eigen::Vector2d& toe = footprint[std::lround(u * vertex_count) % vertex_count];
    const Eigen::Vector2d crest = stockpile.FindNearestCrestPoint(toe);
    const Eigen::Vector2d position = crest + v * kFlankExtension * (toe - crest);
    return Eigen::Vector3d(position.x(), position.y(), stockpile.GetSurfaceHeight(position));
  });
}

}  // namespace

void AddTownGeometry(const SceneOptions& options, GeometryBuilder& builder) {
  constexpr double kTerrainMarginM = 70, kRailingHeightM = 1.2;
  const Town town(options.seed, options.town_size_m, options.additions);
  builder.geometry().scale = 10;
  builder.AddTwoColorMaterial({0.35F, 0.5F, 0.25F}, {0.5F, 0.5F, 0.38F});
  // The terrain grid has a spacing of 1 m.
  const int grid_size = static_cast<int>(options.town_size_m + 2 * kTerrainMarginM);
  builder.AddParametricSurface(grid_size, grid_size, [&](double u, double v) {
    const Eigen::Vector2d position = grid_size * Eigen::Vector2d(u - 0.5, v - 0.5);
    return Eigen::Vector3d(position.x(), position.y(), town.GetGroundHeight(position));
  });
  for (const Town::Building& building : town.buildings) {
    const auto add_slab = [&](double top_m, double thickness_m) {
      builder.AddBox(
          Eigen::Translation3d(building.center.x(), building.center.y(), top_m - thickness_m / 2) *
          Eigen::AngleAxisd(building.yaw_rad, Eigen::Vector3d::UnitZ()) *
          Eigen::Scaling(building.half_extent_m.x(), building.half_extent_m.y(), thickness_m / 2));
    };
    builder.AddTwoColorMaterial({0.45F, 0.5F, 0.65F}, {0.6F, 0.62F, 0.7F});
    add_slab(building.roof_height_m - 0.02, 40);
    builder.AddTwoColorMaterial({0.7F, 0.25F, 0.2F}, {0.5F, 0.2F, 0.2F});
    add_slab(building.roof_height_m, 0.02);
  }
  builder.AddTwoColorMaterial({0.15F, 0.35F, 0.12F}, {0.25F, 0.4F, 0.15F});
  const bool has_leaves = options.additions.tree_site_count > 0;
  if (!has_leaves) {
    for (const Town::Tree& tree : town.trees)
      builder.AddEllipsoid(Eigen::Translation3d(tree.center) * Eigen::Scaling(tree.radius_m));
  }
  // Each marker is a 2x2 checkerboard that follows the terrain.
  for (int quadrant = 0; quadrant < 4; ++quadrant) {
    const Eigen::Array3f color = Eigen::Array3f::Constant(quadrant % 3 == 0 ? 0.9F : 0.08F);
    builder.AddTwoColorMaterial(color, color);
    for (const Eigen::Vector3d& marker : town.marker_positions) {
      builder.AddParametricSurface(1, 1, [&](double u, double v) -> Eigen::Vector3d {
        const Eigen::Vector2d position =
            marker.head<2>() + 0.5 * Eigen::Vector2d(u - (quadrant & 1), v - (quadrant >> 1));
        return {
            position.x(), position.y(),
            town.GetGroundHeight(position) + marker.z() - town.GetGroundHeight(marker.head<2>())};
      });
    }
  }
  for (const Town::Stockpile& stockpile : town.stockpiles) AddStockpile(town, stockpile, builder);
  for (const Town::Railing& railing : town.railings)
    builder.AddPoleAndRailing(railing.start, railing.end, kRailingHeightM);
  if (has_leaves) AddLeafyTrees(town.trees, builder);
}

}  // namespace relievo

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "geo/raster/ground_filter.h"
#include "geo/raster/height_grid.h"
#include "relievo/geo/elevation.h"
#include "relievo/geo/point_classification.h"

namespace relievo {
namespace {

TEST(Dtm, KeepsStockpileAtDsmResolutionAndClassifiesItAsGround) {
  constexpr int kSize = 64, kCellsPerCoarseCell = 8;
  MapPlan plan{.coarse_grid = {{-20, 20}, {0.625, -0.625}, kSize, kSize}, .gsd_m = 0.04};
  plan.coverage = {kSize, kSize, 1};
  const auto get_stockpile_height = [](const Eigen::Vector2d& position) {
    return std::max(0.0, 6 - 0.75 * position.norm());
  };
  const auto is_in_building = [](const Eigen::Vector2d& position) {
    return (position - Eigen::Vector2d(13, 13)).cwiseAbs().maxCoeff() < 4;
  };
  const MapGrid grid = plan.dsm_grid();
  Image<float> dsm(grid.width, grid.height), min_heights(kSize, kSize, INFINITY);
  for (int y = 0; y < grid.height; ++y) {
    for (int x = 0; x < grid.width; ++x) {
      const Eigen::Vector2d position = grid.CellToMapPosition({x + 0.5, y + 0.5});
      dsm(x, y) = is_in_building(position) ? 4 : static_cast<float>(get_stockpile_height(position));
      float& min_height = min_heights(x / kCellsPerCoarseCell, y / kCellsPerCoarseCell);
      min_height = std::min(min_height, dsm(x, y));
    }
  }
  GroundModel ground = EstimateGround(ApplyMedianFilter(min_heights, 3), 0.625, {});
  plan.ground_heights = std::move(ground.heights);
  plan.ground_reliefs = std::move(ground.reliefs);

  const Image<float> dtm = ComputeDtmTile(plan, {0, 0}, dsm);
  double error_sum_m = 0, height_sum_m = 0, stockpile_count = 0, misclassified_count = 0;
  for (int y = 0; y < grid.height; ++y) {
    for (int x = 0; x < grid.width; ++x) {
      const Eigen::Vector2d position = grid.CellToMapPosition({x + 0.5, y + 0.5});
      error_sum_m += std::abs(dtm(x, y) - get_stockpile_height(position));
      height_sum_m += get_stockpile_height(position);
      stockpile_count += get_stockpile_height(position) > 0 ? 1 : 0;
      const bool is_ground =
          ClassifyPoint(&plan, {position.x(), position.y(), dsm(x, y)}) == PointClass::kGround;
      misclassified_count += is_ground == is_in_building(position) ? 1 : 0;
    }
  }
  EXPECT_LT(error_sum_m, 0.02 * height_sum_m);
  EXPECT_LT(misclassified_count, 0.01 * stockpile_count);
}

}  // namespace
}  // namespace relievo

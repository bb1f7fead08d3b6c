#include "relievo/synth/town.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "relievo/core/pose.h"
#include "relievo/synth/random.h"
#include "synth/src/town_additions.h"

namespace relievo {

Town::Town(uint32_t seed, double size_m, const SceneAdditions& additions) {
  constexpr double kCellSizeM = 19, kMinMarkerDistanceM = 3.5;
  SeededRandom random(seed);
  terrain_phase_rad = random.SampleUniform(0, 6);
  ground_gradient = Eigen::Rotation2Dd(terrain_phase_rad) *
                    Eigen::Vector2d(std::tan(additions.ground_slope_deg * kRadiansPerDegree), 0);
  for (const auto& [x, y] : {std::pair{-1.0, -1.0},
                             {1, -1},
                             {1, 1},
                             {-1, 1},
                             {0, 0},
                             {-0.7, 0.1},
                             {0.1, 0.8},
                             {0.8, 0},
                             {0, -0.7}}) {
    const Eigen::Vector2d position = 0.4 * size_m * Eigen::Vector2d(x, y);
    marker_positions.emplace_back(position.x(), position.y(), GetGroundHeight(position) + 0.02);
  }
  // Each grid cell gets one building or tree, unless it is too close to a marker.
  const int half_grid_size = static_cast<int>(0.75 * size_m / kCellSizeM);
  for (int row = -half_grid_size; row < half_grid_size; ++row) {
    for (int column = -half_grid_size; column < half_grid_size; ++column) {
      const Eigen::Vector2d center{kCellSizeM * (column + 0.5) + random.SampleUniform(-1, 1),
                                   kCellSizeM * (row + 0.5) + random.SampleUniform(-1, 1)};
      const Building building{center,
                              {random.SampleUniform(3.5, 5.5), random.SampleUniform(3, 4.5)},
                              random.SampleUniform(-0.8, 0.8),
                              GetGroundHeight(center) + random.SampleUniform(4, 16)};
      const double tree_radius_m = random.SampleUniform(2, 3.2);
      const bool is_tree = random.SampleBernoulli(0.35);
      const bool is_near_marker =
          std::ranges::any_of(marker_positions, [&](const Eigen::Vector3d& marker) {
            return building.ComputeSignedDistance(marker.head<2>()) < kMinMarkerDistanceM;
          });
      if (is_near_marker) continue;
      if (is_tree) {
        trees.push_back({{center.x(), center.y(), GetGroundHeight(center) + 1.5 * tree_radius_m},
                         tree_radius_m});
      } else {
        buildings.push_back(building);
      }
    }
  }
  PlaceTownAdditions(seed, size_m, additions, *this);
}

double Town::GetGroundHeight(const Eigen::Vector2d& position) const {
  return 0.03 * position.x() +
         1.2 * std::sin(position.x() / 23 + terrain_phase_rad) *
             std::cos(position.y() / 29 + 2 * terrain_phase_rad) +
         ground_gradient.dot(position);
}

double Town::GetTerrainHeight(const Eigen::Vector2d& position) const {
  double height_m = GetGroundHeight(position);
  for (const Stockpile& stockpile : stockpiles)
    height_m = std::max(height_m, stockpile.GetSurfaceHeight(position));
  return height_m;
}

PolygonRing Town::ComputeFootprint(const Stockpile& stockpile) const {
  constexpr int kVertexCount = 180, kIterationCount = 30;
  PolygonRing footprint;
  for (int i = 0; i < kVertexCount; ++i) {
    const Eigen::Vector2d direction =
        Eigen::Rotation2Dd(2 * std::numbers::pi * i / kVertexCount) * stockpile.crest_direction;
    // This fixed-point iteration converges because the ground is less steep than the flanks.
    Eigen::Vector2d toe = stockpile.center;
    for (int iteration = 0; iteration < kIterationCount; ++iteration)
      toe += direction * (stockpile.GetSurfaceHeight(toe) - GetGroundHeight(toe)) / stockpile.slope;
    footprint.push_back(toe);
  }
  return footprint;
}

double Town::ComputeVolume(const Stockpile& stockpile) const {
  constexpr int kSampleCount = 400;  // Along each axis.
  Eigen::AlignedBox2d bounds;
  for (const Eigen::Vector2d& vertex : ComputeFootprint(stockpile)) bounds.extend(vertex);
  const Eigen::Vector2d step_m = bounds.sizes() / kSampleCount;
  double height_sum_m = 0;
  for (int y = 0; y < kSampleCount; ++y) {
    for (int x = 0; x < kSampleCount; ++x) {
      const Eigen::Vector2d position =
          bounds.min() + step_m.cwiseProduct(Eigen::Vector2d(x + 0.5, y + 0.5));
      height_sum_m +=
          std::max(0.0, stockpile.GetSurfaceHeight(position) - GetGroundHeight(position));
    }
  }
  return height_sum_m * step_m.prod();
}

}  // namespace relievo

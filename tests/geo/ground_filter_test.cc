#include "geo/raster/ground_filter.h"

#include <gtest/gtest.h>

#include <Eigen/Geometry>
#include <algorithm>
#include <cmath>
#include <functional>
#include <vector>

#include "geo/raster/height_grid.h"
#include "geo/raster/minimum_cut.h"
#include "relievo/core/pose.h"
#include "relievo/synth/random.h"

namespace relievo {
namespace {

using HeightFunction = std::function<double(const Eigen::Vector2d&)>;

// Each seed selects a cell size, a tilted plane and the orientation of the shapes on it.
class GroundFilter : public testing::TestWithParam<int> {
 protected:
  // Returns a square grid of `get_height` above the plane, with the noise and the median filter of
  // the coarse grid. Positions are relative to the center of the grid.
  Image<float> SampleHeights(double size_m, const HeightFunction& get_height) {
    const auto size_cells = static_cast<int>(size_m / cell_size_m);
    Image<float> heights(size_cells, size_cells);
    for (int y = 0; y < size_cells; ++y) {
      for (int x = 0; x < size_cells; ++x) {
        const Eigen::Vector2d position = GetPosition(heights, x, y);
        heights(x, y) = static_cast<float>(gradient.dot(position) + get_height(position) +
                                           0.03 * cell_size_m * random.SampleNormal());
      }
    }
    Image<float> medians = ApplyMedianFilter(heights, 1);
    for (size_t i = 0; i < heights.size(); ++i)
      medians[i] = std::isnan(heights[i]) ? NAN : medians[i];
    return medians;
  }

  Eigen::Vector2d GetPosition(const Image<float>& heights, int x, int y) const {
    return rotation *
           (cell_size_m * (Eigen::Vector2d(x, y).array() - heights.width() / 2.0).matrix());
  }

  // Returns the largest height of the estimated ground above or below the plane.
  double MeasureResidualHeight(double size_m, const HeightFunction& get_object_height) {
    const Image<float> ground =
        EstimateGround(SampleHeights(size_m, get_object_height), cell_size_m, options).heights;
    double max_error_m = 0;
    for (int y = 0; y < ground.height(); ++y) {
      for (int x = 0; x < ground.width(); ++x)
        max_error_m =
            std::max(max_error_m, std::abs(ground(x, y) - gradient.dot(GetPosition(ground, x, y))));
    }
    return max_error_m;
  }

  // Returns the volume that the filter removes, as a fraction of that between landform and plane.
  double MeasureRemovedFraction(double size_m, const HeightFunction& get_landform_height) {
    const Image<float> heights = SampleHeights(size_m, get_landform_height);
    const Image<float> ground = EstimateGround(heights, cell_size_m, options).heights;
    double removed_sum_m = 0, landform_sum_m = 0;
    for (int y = 0; y < ground.height(); ++y) {
      for (int x = 0; x < ground.width(); ++x) {
        removed_sum_m += std::abs(heights(x, y) - ground(x, y));
        landform_sum_m += std::abs(get_landform_height(GetPosition(ground, x, y)));
      }
    }
    return removed_sum_m / landform_sum_m;
  }

  // Returns a cone or ridge whose flanks have an angle of 37 degrees to the horizontal.
  HeightFunction MakeStockpile(double height_m, double crest_half_length_m) const {
    return [=, this](const Eigen::Vector2d& position) {
      const double distance_m =
          std::hypot(std::max(0.0, std::abs(position.x()) - crest_half_length_m), position.y());
      return std::max(
          0.0, height_m - std::tan(37 * kRadiansPerDegree) * distance_m - gradient.dot(position));
    };
  }

  // Returns a building with a horizontal roof that is at least `wall_height_m` above the plane.
  HeightFunction MakeBuilding(const Eigen::Vector2d& center, const Eigen::Vector2d& size_m,
                              double wall_height_m) const {
    return [=, this](const Eigen::Vector2d& position) {
      const bool is_inside = ((position - center).cwiseAbs() - size_m / 2).maxCoeff() < 0;
      return is_inside ? wall_height_m + gradient.cwiseAbs().dot(size_m) / 2 -
                             gradient.dot(position - center)
                       : 0;
    };
  }

  // Returns a noisy crown whose lower edge is blurred into the ground.
  double SampleCrownHeight(const Eigen::Vector2d& offset, double radius_m) {
    const double distance_m = offset.norm();
    if (distance_m >= radius_m) return std::max(0.0, radius_m - 3 * (distance_m - radius_m));
    return radius_m + std::sqrt(radius_m * radius_m - distance_m * distance_m) +
           0.3 * random.SampleNormal();
  }

  static constexpr double kMaxResidualM = 1;

  SeededRandom random{static_cast<uint32_t>(GetParam())};
  double cell_size_m = random.SampleUniform(0.4, 1);
  Eigen::Rotation2Dd rotation{random.SampleUniform(0, 6.28)};
  Eigen::Vector2d gradient = random.SampleUniform(0, 0.25) * Eigen::Vector2d(0.6, 0.8);
  GroundFilterOptions options;
};

TEST_P(GroundFilter, KeepsStockpiles) {
  const double height_m = random.SampleUniform(3, 10);
  EXPECT_LT(MeasureRemovedFraction(70, MakeStockpile(height_m, 0)), 0.05);
  EXPECT_LT(MeasureRemovedFraction(70, MakeStockpile(height_m, 8)), 0.05);
}

TEST_P(GroundFilter, KeepsHillAndEmbankment) {
  EXPECT_LT(MeasureRemovedFraction(90,
                                   [](const Eigen::Vector2d& position) {
                                     return 12 * std::exp(-position.squaredNorm() / 500);
                                   }),
            0.01);
  EXPECT_LT(MeasureRemovedFraction(60,
                                   [](const Eigen::Vector2d& position) {
                                     return std::clamp(4.5 - 0.5 * std::abs(position.x()), 0.0,
                                                       3.0);
                                   }),
            0.01);
}

TEST_P(GroundFilter, KeepsHillWhoseFootIsHidden) {
  const HeightFunction get_hill_height = MakeStockpile(20, 0);
  const Image<float> heights = SampleHeights(90, [&](const Eigen::Vector2d& position) {
    const double height_m = get_hill_height(position);
    return height_m > 0 && height_m < 5 ? NAN : height_m;
  });
  const Image<float> ground = EstimateGround(heights, cell_size_m, options).heights;
  EXPECT_GT(ground(ground.width() / 2, ground.height() / 2), 18.5);
}

TEST_P(GroundFilter, KeepsTerraces) {
  const double wall_height_m = random.SampleUniform(1, 6);
  EXPECT_LT(MeasureRemovedFraction(80,
                                   [&](const Eigen::Vector2d& position) {
                                     return position.x() > 0 ? wall_height_m : 0;
                                   }),
            0.02);
  EXPECT_LT(MeasureRemovedFraction(80,
                                   [&](const Eigen::Vector2d& position) {
                                     return wall_height_m *
                                            std::clamp(std::floor(position.x() / 10), -2.0, 1.0);
                                   }),
            0.02);
}

TEST_P(GroundFilter, KeepsGroundAroundPitAndBetweenDitches) {
  EXPECT_LT(MeasureRemovedFraction(
                90, [](const Eigen::Vector2d& position) { return position.norm() < 25 ? -8 : 0; }),
            0.02);
  EXPECT_LT(MeasureRemovedFraction(90,
                                   [](const Eigen::Vector2d& position) {
                                     return std::abs(std::abs(position.x()) - 20) < 2 ? -1.2 : 0;
                                   }),
            0.2);
}

TEST_P(GroundFilter, RemovesWarehouse) {
  cell_size_m = random.SampleUniform(1, 1.5);
  const double length_m = random.SampleUniform(50, 150);
  EXPECT_LT(
      MeasureResidualHeight(1.5 * length_m, MakeBuilding({0, 0}, {length_m, 0.8 * length_m}, 5)),
      kMaxResidualM);
}

TEST_P(GroundFilter, RemovesBuildingsAtBorderAndInCorner) {
  for (const Eigen::Vector2d& center : {Eigen::Vector2d(45, 0), Eigen::Vector2d(-45, 45)})
    EXPECT_LT(MeasureResidualHeight(90, MakeBuilding(rotation * center, {50, 50}, 5)),
              kMaxResidualM);
}

TEST_P(GroundFilter, RemovesPitchedRoofWithAdjoiningTreeAndOccludedFoot) {
  const HeightFunction get_wall_height = MakeBuilding({0, 0}, {20, 12}, 3);
  EXPECT_LT(
      MeasureResidualHeight(
          60,
          [&](const Eigen::Vector2d& position) -> double {
            const double crown_height_m = SampleCrownHeight(position - Eigen::Vector2d(12, 0), 4);
            if (get_wall_height(position) > 0)
              return std::max(crown_height_m,
                              get_wall_height(position) + 0.7 * (6 - std::abs(position.y())));
            return std::abs(position.x()) < 9 && std::abs(position.y()) < 10 ? NAN : crown_height_m;
          }),
      kMaxResidualM);
}

TEST_P(GroundFilter, RemovesRoofBehindParapet) {
  const HeightFunction get_roof_height = MakeBuilding({0, 0}, {40, 40}, 5);
  EXPECT_LT(
      MeasureResidualHeight(70,
                            [&](const Eigen::Vector2d& position) {
                              return get_roof_height(position) +
                                     (std::abs(position.cwiseAbs().maxCoeff() - 19) < 1 ? 1.5 : 0);
                            }),
      kMaxResidualM);
}

TEST_P(GroundFilter, RemovesBuildingWithRamp) {
  gradient.setZero();
  const Image<float> ground =
      EstimateGround(SampleHeights(100,
                                   [](const Eigen::Vector2d& position) {
                                     if (position.cwiseAbs().maxCoeff() < 20) return 5.0;
                                     return position.x() > 0 && std::abs(position.y()) < 4
                                                ? std::max(0.0, 10 - position.x() / 4)
                                                : 0;
                                   }),
                     cell_size_m, options)
          .heights;
  EXPECT_LT(ground(ground.width() / 2, ground.height() / 2), kMaxResidualM);
}

TEST_P(GroundFilter, RemovesCarsAndShrubs) {
  EXPECT_LT(MeasureResidualHeight(30, MakeBuilding({0, 0}, {4.5, 1.9}, 1.4)), 0.5);
  EXPECT_LT(MeasureResidualHeight(30,
                                  [](const Eigen::Vector2d& position) {
                                    return std::max(0.0, 1.2 - 0.7 * position.squaredNorm());
                                  }),
            0.5);
}

TEST_P(GroundFilter, RemovesForestThatCoversHalfOfMap) {
  EXPECT_LT(MeasureResidualHeight(
                100,
                [&](const Eigen::Vector2d& position) {
                  const Eigen::Vector2d nearest_trunk =
                      (7 * (position / 7).array().round()).max(Eigen::Array2d(0, -INFINITY));
                  return SampleCrownHeight(position - nearest_trunk, 5);
                }),
            kMaxResidualM);
}

TEST_P(GroundFilter, OptionsSelectWhatIsTerrain) {
  gradient.setZero();
  const HeightFunction get_platform_height = MakeBuilding({0, 0}, {30, 30}, 5);
  options = {.max_object_size_m = 20};
  EXPECT_LT(MeasureRemovedFraction(60, get_platform_height), 0.05);
  options = {.min_object_height_m = 8};
  EXPECT_LT(MeasureRemovedFraction(60, get_platform_height), 0.05);
  options = {.max_slope_deg = 20};
  EXPECT_GT(MeasureRemovedFraction(60, MakeStockpile(8, 0)), 0.5);
  options = {.min_landform_size_m = 40};
  EXPECT_GT(MeasureRemovedFraction(60, MakeStockpile(8, 0)), 0.5);
}

INSTANTIATE_TEST_SUITE_P(Seeds, GroundFilter, testing::Range(0, 3));

TEST(GroundModel, IsFiniteForDegenerateGrids) {
  EXPECT_FLOAT_EQ(EstimateGround({1, 1, 7}, 1, {}).heights(0, 0), 7);
  Image<float> heights(9, 1, NAN);
  heights[3] = 2;
  EXPECT_FLOAT_EQ(EstimateGround(heights, 1, {}).heights(8, 0), 2);
  heights[4] = 20;
  EXPECT_TRUE(std::ranges::all_of(EstimateGround(heights, 1, {}).heights,
                                  [](float height) { return std::isfinite(height); }));
}

TEST(MinimumCut, MatchesExhaustiveSearch) {
  constexpr int kNodeCount = 8;
  SeededRandom random(1);
  for (int trial = 0; trial < 200; ++trial) {
    std::vector<float> node_costs(kNodeCount);
    for (float& cost : node_costs) cost = static_cast<float>(random.SampleInt(-5, 5));
    std::vector<CutEdge> edges(random.SampleInt(0, 30));
    for (CutEdge& edge : edges) {
      edge.from = random.SampleInt(0, kNodeCount - 1);
      edge.to = (edge.from + random.SampleInt(1, kNodeCount - 1)) % kNodeCount;
      edge.cost = static_cast<float>(random.SampleInt(0, 3));
    }
    // The smallest optimal set is a subset of the others, so it is the first in this order.
    uint32_t expected_set = 0;
    float min_cost = 0;
    for (uint32_t set = 1; set < 1U << kNodeCount; ++set) {
      const auto contains = [&](uint32_t node) { return (set >> node & 1) != 0; };
      float cost = 0;
      for (int node = 0; node < kNodeCount; ++node) cost += contains(node) ? node_costs[node] : 0;
      for (const CutEdge& edge : edges)
        cost += contains(edge.from) && !contains(edge.to) ? edge.cost : 0;
      if (cost < min_cost) expected_set = set;
      min_cost = std::min(min_cost, cost);
    }
    const std::vector<bool> is_selected = FindMinimumCut(node_costs, edges);
    for (int node = 0; node < kNodeCount; ++node)
      ASSERT_EQ(is_selected[node], (expected_set >> node & 1) != 0) << "trial " << trial;
  }
}

}  // namespace
}  // namespace relievo

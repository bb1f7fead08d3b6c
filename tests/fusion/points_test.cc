#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "fusion/points/edge_artifact_filter.h"
#include "fusion/points/speckle_filter.h"
#include "relievo/fusion/consistency.h"
#include "relievo/fusion/point_fusion.h"
#include "relievo/fusion/point_visibility.h"
#include "relievo/synth/random.h"
#include "tests/support/geometry.h"
#include "tests/support/support.h"

namespace relievo {
namespace {

constexpr int kSphereImageSizePx = 101;
// For three views, two of them at a triangulation angle with a squared sine of 0.1.
constexpr double kMinSphereVariance = 0.8 / 9 + 0.05 * 0.05 / 0.2;

SphereViewSource MakeThreeSphereViews() {
  SphereViewSource sphere;
  for (const double x : {0.0, -1.0, 1.0}) sphere.AddView({x, -4, 0.5}, kSphereImageSizePx, 180);
  return sphere;
}

// Returns the standard deviation at the center of view 0 after filtering, in pixel footprints.
float ComputeCenterStddev(const SphereViewSource& sphere) {
  return kStddevUnit *
         static_cast<float>(FilterDepthMap(sphere, 0, std::array{1, 2}).stddev(50, 50));
}

TEST(FilterDepthMap, AveragesInliersAndRejectsOutliers) {
  SphereViewSource sphere = MakeThreeSphereViews();
  const DepthMap ground_truth = sphere.depth_maps[0];
  const auto is_in_square = [](int x, int y, int left) {
    return x >= left && x < left + 12 && y >= 44 && y < 56;
  };
  for (int y = 0; y < kSphereImageSizePx; ++y) {
    for (int x = 0; x < kSphereImageSizePx; ++x) {
      sphere.depth_maps[0].depth(x, y) *= is_in_square(x, y, 30)   ? 0.9F
                                          : is_in_square(x, y, 58) ? 1.1F
                                                                   : 1.003F;
    }
  }
  ForEachSimdTarget([&] {
    const DepthMap filtered = FilterDepthMap(sphere, 0, std::array{1, 2});
    for (int y = 25; y < 76; ++y) {
      for (int x = 25; x < 76; ++x) {
        // One of three equally weighted views has a 0.3% error, so the mean has a 0.1% error.
        const bool is_outlier = is_in_square(x, y, 30) || is_in_square(x, y, 58);
        ASSERT_NEAR(filtered.depth(x, y) / ground_truth.depth(x, y), is_outlier ? 0 : 1.001, 1e-4)
            << x << ", " << y;
        ASSERT_NEAR(filtered.confidence(x, y), is_outlier ? 0 : 229.5, 0.6);
        ASSERT_EQ(filtered.view_count(x, y), is_outlier ? 0 : 3);
      }
    }
  });
}

TEST(FilterDepthMap, ReportsMinimumStddevForExactDepths) {
  EXPECT_NEAR(ComputeCenterStddev(MakeThreeSphereViews()), std::sqrt(kMinSphereVariance), 0.02);
}

TEST(FilterDepthMap, IncreasesStddevWithResiduals) {
  SphereViewSource sphere = MakeThreeSphereViews();
  for (float& depth : sphere.depth_maps[0].depth) depth *= 1 + 0.9F / 180;
  EXPECT_NEAR(ComputeCenterStddev(sphere), std::sqrt(kMinSphereVariance + 0.8 * 0.81 * 2 / 3),
              0.03);
}

TEST(FilterDepthMap, RejectsAllPixelsWithoutSourceViews) {
  const DepthMap filtered = FilterDepthMap(MakeThreeSphereViews(), 0, {});
  EXPECT_EQ(std::ranges::max(filtered.depth), 0);
}

TEST(FilterDepthMap, RemovesSpeckles) {
  SphereViewSource sphere = MakeThreeSphereViews();
  for (int y = 0; y < kSphereImageSizePx; ++y) {
    for (int x = 0; x < kSphereImageSizePx; ++x) {
      if (x >= 45 && (std::abs(x - 52) > 2 || std::abs(y - 50) > 2))
        sphere.depth_maps[0].depth(x, y) = 0;
    }
  }
  const DepthMap filtered = FilterDepthMap(sphere, 0, std::array{1, 2});
  EXPECT_GT(filtered.depth(40, 50), 0);
  EXPECT_EQ(filtered.depth(52, 50), 0);
}

TEST(RemoveDepthSpeckles, MatchesFloodFillOnRandomMaps) {
  constexpr int kWidth = 23, kHeight = 17;
  constexpr uint32_t kMinPixelCount = 6;
  for (uint32_t seed = 0; seed < 20; ++seed) {
    SeededRandom random(seed);
    DepthMap depth_map{{kWidth, kHeight}, {kWidth, kHeight, 255}};
    for (float& depth : depth_map.depth) depth = static_cast<float>(random.SampleInt(0, 2));
    const Image<float> original = depth_map.depth;
    RemoveDepthSpeckles({kWidth, kHeight, 1000, 1000}, kMinPixelCount, depth_map);
    const auto has_expected_depth = [&](int x, int y) {
      std::vector<std::pair<int, int>> component = {{x, y}};
      for (size_t i = 0; i < component.size() && component.size() < kMinPixelCount; ++i) {
        for (const auto& [dx, dy] : {std::pair(1, 0), {-1, 0}, {0, 1}, {0, -1}}) {
          const std::pair pixel(component[i].first + dx, component[i].second + dy);
          if (original.Contains(pixel.first, pixel.second) &&
              original(pixel.first, pixel.second) == original(x, y) &&
              !std::ranges::contains(component, pixel))
            component.push_back(pixel);
        }
      }
      return depth_map.depth(x, y) == (component.size() < kMinPixelCount ? 0 : original(x, y));
    };
    EXPECT_EQ(ComputePixelFraction(kWidth, kHeight, 0, has_expected_depth), 1) << seed;
  }
}

TEST(RemoveEdgeArtifacts, InvalidatesOnlyBackgroundPixels) {
  constexpr Color kSkyColor{150, 180, 230, 0}, kForegroundColor{90, 80, 70, 0};
  // The foreground is a thin pole and a textureless wall with a hole in its depth. The depth of
  // both extends about 4 px into the sky.
  const auto is_foreground = [](int x) { return x == 30 || x == 31 || x >= 60; };
  ColorImage colors(160, 64);
  DepthMap depth_map{{160, 64, 0}, {160, 64, 0}};
  for (int y = 0; y < 64; ++y) {
    for (int x = 0; x < 160; ++x) {
      colors(x, y) = is_foreground(x) ? kForegroundColor : kSkyColor;
      const bool has_depth = std::abs(x - 30) <= 5 || (x >= 56 && std::hypot(x - 120, y - 32) > 14);
      depth_map.depth(x, y) = depth_map.confidence(x, y) = has_depth ? 200 : 0;
    }
  }
  const DepthMap original = depth_map;
  RemoveEdgeArtifacts(colors, depth_map);
  const auto has_expected_depth = [&](int x, int y) {
    return depth_map.depth(x, y) == (is_foreground(x) ? original.depth(x, y) : 0);
  };
  EXPECT_EQ(ComputePixelFraction(160, 64, 0, has_expected_depth), 1);
}

TEST(FuseViewPoints, BackProjectsPositionNormalAndColor) {
  const SphereViewSource sphere = MakeThreeSphereViews();
  const std::vector<CloudPoint> points = FuseViewPoints(sphere, 1, {10, 0, 0});
  EXPECT_EQ(points.size(), std::ranges::count(sphere.depth_maps[1].confidence, 255));
  for (const CloudPoint& point : points) {
    const Eigen::Vector3f position =
        Eigen::Vector3f(point.position.data()) + Eigen::Vector3f(10, 0, 0);
    ASSERT_NEAR(position.norm(), 1, 1e-5);
    ASSERT_GT(position.dot(Eigen::Vector3f(point.normal.data())), 0.999);
    ASSERT_THAT(point.color, testing::ElementsAre(200, 100, 50));
  }
}

TEST(FuseViewPoints, SkipsRedundantPixelsAndSubsamplesCoarseOnes) {
  SphereViewSource sphere = MakeThreeSphereViews();
  DepthMap& depth_map = sphere.depth_maps[0];
  const auto count_points = [&] {
    return static_cast<double>(FuseViewPoints(sphere, 0, {0, 0, 0}).size());
  };
  const double full_count = count_points();
  std::ranges::fill(depth_map.stddev, static_cast<uint16_t>(20 / kStddevUnit));
  EXPECT_NEAR(count_points() / full_count, 1.0 / 16, 0.005);
  std::ranges::fill(depth_map.is_redundant, 1);
  EXPECT_EQ(count_points(), 0);
}

TEST(ComputePointVisibility, ListsOnlyViewsWithConsistentDepth) {
  SphereViewSource sphere = MakeThreeSphereViews();
  for (float& depth : sphere.depth_maps[2].depth) depth *= 1.1F;
  // Both points are relative to (10, 0, 0). The second is on the occluded side of the sphere.
  const std::array points = {CloudPoint{.position = {-10, -1, 0}},
                             CloudPoint{.position = {-10, 1, 0}}};
  EXPECT_THAT(ComputePointVisibility(sphere, 0, std::array{1, 2}, points, {10, 0, 0}),
              testing::ElementsAre(testing::ElementsAre(2, 0, 1, 1, 0)));
}

}  // namespace
}  // namespace relievo

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

#include "relievo/fusion/mesh.h"
#include "relievo/synth/random.h"
#include "tests/fusion/solid_view_source.h"

namespace relievo {
namespace {

// Cameras at a distance of 4 have a pixel footprint of 0.025.
constexpr int kQualityViewSizePx = 160;
constexpr double kQualityFootprint = 0.025;

// Returns the area of the faces whose centroid satisfies `is_selected`.
double ComputeSelectedArea(const Mesh& mesh,
                           const std::function<bool(const Eigen::Vector3d&)>& is_selected) {
  double area = 0;
  for (const Mesh::Face& face : mesh.faces) {
    if (is_selected(mesh.ComputeCentroid(face).cast<double>()))
      area += mesh.ComputeAreaNormal(face).norm() / 2;
  }
  return area;
}

Mesh BuildDefaultMesh(const ViewSource& source) {
  Progress progress;
  return BuildMesh(source, {0, 0, 0}, progress);
}

TEST(BuildMesh, KeepsRailingThatSomeViewsMiss) {
  constexpr double kRadius = 1.5 * kQualityFootprint;
  const auto compute_wall_distance = [](const Eigen::Vector3d& point) { return 1.5 - point.y(); };
  // Three posts and a rail.
  const auto compute_railing_distance = [](const Eigen::Vector3d& point) {
    const double post_x = 0.61 * std::clamp(std::round(point.x() / 0.61), -1.0, 1.0);
    return std::min(ComputeBoxDistance(point, {post_x, 0, 0}, {0, 0, 0.8}),
                    ComputeBoxDistance(point, {0, 0, 0.8}, {0.61, 0, 0})) -
           kRadius;
  };
  SolidViewSource wall(compute_wall_distance), source([&](const Eigen::Vector3d& point) {
    return std::min(compute_wall_distance(point), compute_railing_distance(point));
  });
  for (SolidViewSource* views : {&wall, &source})
    views->AddOrbit(4, 0.5, 8, kQualityViewSizePx, 1.1);
  for (const int i : {2, 5}) source.depth_maps[i] = wall.depth_maps[i];
  const Mesh mesh = BuildDefaultMesh(source);
  int covered_count = 0;
  for (int i = 0; i < 100; ++i) {
    const double offset = (i % 25 - 12) / 12.0;
    const int bar_index = i / 25;
    const Eigen::Vector3f point = bar_index == 3
                                      ? Eigen::Vector3f(0.6 * offset, 0, 0.8)
                                      : Eigen::Vector3f(0.61 * (bar_index - 1), 0, 0.8 * offset);
    covered_count += std::ranges::any_of(mesh.positions, [&](const auto& position) {
      return (Eigen::Vector3f(position.data()) - point).norm() < kRadius + 2 * kQualityFootprint;
    });
  }
  EXPECT_GE(covered_count, 95);
}

TEST(BuildMesh, AddsNoFringeOrBackSideAtSilhouettes) {
  // A thin panel, in front of the sky above z = 0 and of a wall below.
  const auto compute_distance = [](const Eigen::Vector3d& point) {
    return std::min(ComputeBoxDistance(point, {0, 0, 0}, {0.2, 0.01, 0.9}),
                    ComputeBoxDistance(point, {0, 3, -5}, {9, 1, 5}));
  };
  SolidViewSource source(compute_distance);
  source.AddOrbit(4, 0, 8, kQualityViewSizePx, 1.3);
  const Mesh mesh = BuildDefaultMesh(source);
  const auto compute_area = [&](double min_distance) {
    return ComputeSelectedArea(mesh, [&](const Eigen::Vector3d& point) {
      return point.y() < 1 && compute_distance(point) > min_distance;
    });
  };
  constexpr double kPanelArea = 0.4 * 1.8;
  EXPECT_NEAR(compute_area(-1), kPanelArea, 0.3 * kPanelArea);
  EXPECT_LT(compute_area(2 * kQualityFootprint), 0.05 * kPanelArea);
}

TEST(BuildMesh, KeepsUnmeasuredWallsOfNadirSurvey) {
  SolidViewSource source([](const Eigen::Vector3d& point) {
    return std::min(point.z(), ComputeBoxDistance(point, {0, 0, 0}, {0.4, 0.4, 0.4}));
  });
  for (int i = 0; i < 9; ++i) {
    const int row = i / 3;
    const Eigen::Vector3d position(0.6 * (i % 3 - 1), 0.6 * (row - 1), 4);
    source.AddView(LookAt(position, position + Eigen::Vector3d(0, 0.01, -1)), kQualityViewSizePx);
    DepthMap& depth_map = source.depth_maps.back();
    for (size_t pixel = 0; pixel < depth_map.depth.size(); ++pixel) {
      if (depth_map.normals[pixel].z > -64) depth_map.depth[pixel] = 0;
    }
  }
  constexpr double kWallArea = 4 * 0.8 * 0.3;
  EXPECT_NEAR(ComputeSelectedArea(
                  BuildDefaultMesh(source),
                  [](const Eigen::Vector3d& point) { return std::abs(point.z() - 0.2) < 0.15; }),
              kWallArea, 0.2 * kWallArea);
}

TEST(BuildMesh, SmoothsImpreciseDepthWithoutDegradingPreciseDepth) {
  constexpr double kPreciseStddev = 0.3, kImpreciseStddev = 3;  // In footprints.
  SolidViewSource source([](const Eigen::Vector3d& point) { return -point.y(); });
  source.AddOrbit(4, 0, 6, kQualityViewSizePx, 0.6);
  SeededRandom random(4);
  for (int view_index = 0; view_index < 6; ++view_index) {
    const View& view = source.GetViews()[view_index];
    DepthMap& depth_map = source.depth_maps[view_index];
    for (int i = 0; i < kQualityViewSizePx * kQualityViewSizePx; ++i) {
      const Eigen::Vector3d point_in_cam =
          depth_map.depth[i] * view.camera.GetRay(i % kQualityViewSizePx, i / kQualityViewSizePx);
      // Half of the views are precise where x < 0, and none elsewhere.
      const bool is_precise =
          view_index % 2 == 0 && (view.cam_from_world.Inverse() * point_in_cam).x() < 0;
      const double stddev = is_precise ? kPreciseStddev : kImpreciseStddev;
      depth_map.stddev[i] = static_cast<uint16_t>(stddev / kStddevUnit);
      depth_map.depth[i] += static_cast<float>(std::sqrt(3) * stddev * kQualityFootprint *
                                               random.SampleUniform(-1, 1));
    }
  }
  const Mesh mesh = BuildDefaultMesh(source);
  for (const auto& [center_x, stddev] :
       {std::pair(-0.8, kPreciseStddev), {0.8, kImpreciseStddev}}) {
    const auto compute_area = [&](double min_distance) {
      return ComputeSelectedArea(mesh, [&](const Eigen::Vector3d& point) {
        return std::abs(point.x() - center_x) < 0.6 && std::abs(point.z()) < 1.2 &&
               std::abs(point.y()) >= min_distance;
      });
    };
    // A rough surface has a larger area than the plane.
    EXPECT_NEAR(compute_area(0), 1.2 * 2.4, 0.5) << stddev;
    EXPECT_LT(compute_area(stddev * kQualityFootprint), 0.1 * 1.2 * 2.4) << stddev;
  }
}

}  // namespace
}  // namespace relievo

#include <cmath>
#include <random>
#include <ranges>

#include "relievo/core/statistics.h"
#include "sfm/gravity/point_scatter.h"
#include "sfm/gravity/up_observation.h"

// The evidence of the dominant planes of the tie points, each of which may be the ground, a wall or
// a ceiling.
namespace relievo {
namespace {

using ScenePlane = Eigen::Hyperplane<double, 3>;

struct PlanePoint {
  Eigen::Vector3d position;
  Eigen::Vector3d camera_center;  // Of an image that observes it.
  double tolerance;               // The maximum distance of an inlier from a plane.
};

std::vector<PlanePoint> SamplePlanePoints(const SparseModel& model) {
  constexpr size_t kMaxPointCount = 2000;
  constexpr double kRelativeTolerance = 0.006;  // Of the distance from the camera.
  std::vector<PlanePoint> points;
  for (const auto& [point_id, point] :
       model.points | std::views::stride(1 + model.points.size() / kMaxPointCount)) {
    if (point.track.empty()) continue;
    const Eigen::Vector3d center = model.images.at(point.track[0].image_id).cam_from_world.Center();
    points.push_back(
        {point.position, center, kRelativeTolerance * (point.position - center).norm()});
  }
  return points;
}

// Returns the number of inliers in excess of the density beside the plane, which is about 0 for a
// slice through clutter.
double CountExcessInliers(const ScenePlane& plane, std::span<const PlanePoint> points) {
  int inlier_count = 0, nearby_count = 0;
  for (const PlanePoint& point : points) {
    const double distance = plane.absDistance(point.position);
    inlier_count += distance < point.tolerance ? 1 : 0;
    nearby_count += distance < 3 * point.tolerance ? 1 : 0;
  }
  return inlier_count - (nearby_count - inlier_count) / 2.0;
}

// RANSAC. A sample is a point and two of its nearer neighbors, so that small planes are found too.
ScenePlane FindDominantPlane(std::span<const PlanePoint> points, std::mt19937& random) {
  constexpr int kSampleCount = 150;
  constexpr int kNeighborCandidateCount = 8;
  const auto sample_point = [&] { return points[random() % points.size()].position; };
  const auto sample_neighbor = [&](const Eigen::Vector3d& center) {
    Eigen::Vector3d nearest = sample_point();
    for (int i = 1; i < kNeighborCandidateCount; ++i) {
      const Eigen::Vector3d point = sample_point();
      if ((point - center).squaredNorm() < (nearest - center).squaredNorm()) nearest = point;
    }
    return nearest;
  };
  ScenePlane best_plane(Eigen::Vector3d::UnitZ(), points[0].position);
  double best_count = 0;
  for (int i = 0; i < kSampleCount; ++i) {
    const Eigen::Vector3d origin = sample_point();
    const Eigen::Vector3d edge = sample_neighbor(origin) - origin;
    const Eigen::Vector3d normal = edge.cross(sample_neighbor(origin) - origin);
    if (normal.isZero(0)) continue;
    const ScenePlane plane(normal.normalized(), origin);
    if (const double count = CountExcessInliers(plane, points); count > best_count) {
      best_count = count;
      best_plane = plane;
    }
  }
  return best_plane;
}

}  // namespace

void AddPlaneEvidence(const SparseModel& model, UpEvidence& evidence) {
  using enum UpRelation;
  constexpr int kMaxPlaneCount = 6;
  constexpr int kRefinementCount = 3;
  constexpr size_t kMinInlierCount = 15;
  constexpr double kGroundStddevRad = 2.5 * kRadiansPerDegree;
  constexpr double kWallStddevRad = 2 * kRadiansPerDegree;
  constexpr double kGroundLogOdds = 2, kWallLogOdds = 1.5, kCeilingLogOdds = 0.75;
  std::vector<PlanePoint> points = SamplePlanePoints(model);
  const auto total_count = static_cast<double>(points.size());
  std::mt19937 random;  // NOLINT(*-random-generator-seed): the result must be reproducible.
  for (int i = 0; i < kMaxPlaneCount && points.size() >= kMinInlierCount; ++i) {
    ScenePlane plane = FindDominantPlane(points, random);
    PointScatter scatter;
    double camera_side_sum = 0;
    for (int iteration = 0; iteration < kRefinementCount; ++iteration) {
      std::vector<Eigen::Vector3d> inliers;
      Eigen::Vector3d view_direction_sum = Eigen::Vector3d::Zero();
      for (const PlanePoint& point : points) {
        if (!(plane.absDistance(point.position) < point.tolerance)) continue;
        inliers.push_back(point.position);
        view_direction_sum += (point.camera_center - point.position).normalized();
      }
      if (inliers.size() < kMinInlierCount) return;
      scatter = ComputePointScatter(inliers);
      plane = ScenePlane(scatter.axes.col(0), scatter.centroid);
      camera_side_sum = plane.normal().dot(view_direction_sum);
    }
    const double support = std::max(0.0, CountExcessInliers(plane, points)) / total_count;
    std::erase_if(points, [&](const PlanePoint& point) {
      return plane.absDistance(point.position) < 3 * point.tolerance;
    });
    if (support == 0 || !(scatter.stddevs[1] > 0)) continue;
    const Eigen::Vector3d normal = plane.normal() * (camera_side_sum < 0 ? -1 : 1);
    const double fit_stddev_rad = scatter.stddevs[0] / scatter.stddevs[1];
    const double level_stddev_rad = std::hypot(kGroundStddevRad, fit_stddev_rad);
    // The point count reflects texture as much as area, so a small plane keeps some influence.
    const double reliability = std::sqrt(support);
    evidence.observations.push_back(
        {GravityCue::kPlanes,
         {{kEqual, normal, level_stddev_rad, kGroundLogOdds * reliability},
          {kPerpendicular, normal, std::hypot(kWallStddevRad, fit_stddev_rad),
           kWallLogOdds * reliability},
          {kEqual, -normal, level_stddev_rad, kCeilingLogOdds * reliability}},
         reliability});
  }
}

}  // namespace relievo

#include "fusion/mesh/support_plane.h"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "relievo/core/hash.h"
#include "relievo/core/point_statistics.h"
#include "relievo/core/statistics.h"

namespace relievo {
namespace {

// The test of the normal excludes the surfaces that merely cross `plane`.
bool IsPlaneInlier(const OrbitSample& point, const Eigen::Hyperplane<double, 3>& plane,
                   double tolerance) {
  constexpr double kMinNormalCosine = 0.85;
  return plane.absDistance(point.position) < tolerance &&
         plane.normal().dot(point.normal.cast<double>()) > kMinNormalCosine;
}

// Orients `plane` toward the cameras. Returns false if they are on both sides of it.
bool OrientTowardCameras(std::span<const Eigen::Vector3d> camera_centers,
                         Eigen::Hyperplane<double, 3>& plane) {
  constexpr double kMinFraction = 0.9;
  const double fraction_above = 1.0 *
                                std::ranges::count_if(camera_centers,
                                                      [&](const Eigen::Vector3d& center) {
                                                        return plane.signedDistance(center) > 0;
                                                      }) /
                                camera_centers.size();
  if (fraction_above < 0.5) plane.coeffs() *= -1;
  return std::max(fraction_above, 1 - fraction_above) >= kMinFraction;
}

// RANSAC on triples of nearby samples, which are likely to be on the same surface.
std::optional<Eigen::Hyperplane<double, 3>> FindDominantPlane(const OrbitSamples& samples,
                                                              double tolerance) {
  constexpr uint32_t kIterationCount = 1500, kMaxIndexOffset = 10 * kOrbitSampleGridSize;
  constexpr size_t kScoredSampleCount = 4000;
  constexpr double kMinInlierFraction = 0.02, kMaxCentralFractionBelow = 0.05;
  const std::vector<OrbitSample>& points = samples.points;
  std::vector<Eigen::Vector3d> camera_centers;
  camera_centers.reserve(samples.views.size());
  for (const View& view : samples.views) camera_centers.push_back(view.cam_from_world.Center());
  uint32_t counter = 0;
  std::vector<OrbitSample> scored_points(kScoredSampleCount);
  for (OrbitSample& point : scored_points) point = points[HashUint32(++counter) % points.size()];
  const ptrdiff_t central_count = std::ranges::count(scored_points, true, &OrbitSample::is_central);

  std::optional<Eigen::Hyperplane<double, 3>> best_plane;
  double max_inlier_count = kMinInlierFraction * kScoredSampleCount;
  for (uint32_t iteration = 0; iteration < kIterationCount; ++iteration) {
    const size_t first_index = HashUint32(++counter);
    const auto sample_point = [&] {
      return points[(first_index + HashUint32(++counter) % kMaxIndexOffset) % points.size()]
          .position;
    };
    const Eigen::Vector3d a = sample_point(), b = sample_point(), c = sample_point();
    const Eigen::Vector3d normal = (b - a).cross(c - a);
    Eigen::Hyperplane<double, 3> plane(normal.normalized(), a);
    if (normal.isZero(0) || !OrientTowardCameras(camera_centers, plane)) continue;
    int inlier_count = 0, central_below_count = 0;
    for (const OrbitSample& point : scored_points) {
      inlier_count += IsPlaneInlier(point, plane, tolerance) ? 1 : 0;
      central_below_count +=
          point.is_central && plane.signedDistance(point.position) < -2 * tolerance ? 1 : 0;
    }
    if (inlier_count > max_inlier_count &&
        central_below_count <= kMaxCentralFractionBelow * central_count) {
      max_inlier_count = inlier_count;
      best_plane = plane;
    }
  }
  return best_plane;
}

// Fits `plane` to its inliers by least squares, and keeps its orientation.
void RefitPlane(std::span<const OrbitSample> points, double tolerance,
                Eigen::Hyperplane<double, 3>& plane) {
  const Eigen::Vector3d origin = points[0].position;
  Eigen::Matrix4d moments = Eigen::Matrix4d::Zero();
  for (const OrbitSample& point : points) {
    if (!IsPlaneInlier(point, plane, tolerance)) continue;
    const Eigen::Vector4d offset = (point.position - origin).homogeneous();
    moments += offset * offset.transpose();
  }
  moments /= double{moments(3, 3)};
  const Eigen::Vector3d mean = moments.col(3).head<3>();
  Eigen::SelfAdjointEigenSolver<Eigen::Matrix3d> solver;
  solver.computeDirect(moments.topLeftCorner<3, 3>() - mean * mean.transpose());
  const Eigen::Vector3d normal = solver.eigenvectors().col(0);
  plane = Eigen::Hyperplane<double, 3>(std::copysign(1.0, normal.dot(plane.normal())) * normal,
                                       origin + mean);
}

// Returns true if the inliers of `plane` reach the image border in many views.
bool IsTruncatedByImages(const OrbitSamples& samples, const Eigen::Hyperplane<double, 3>& plane,
                         double tolerance) {
  constexpr size_t kMinBorderSampleCount = kOrbitSampleGridSize / 10;
  constexpr double kMinViewFraction = 0.2;
  std::vector<size_t> border_counts(samples.views.size());
  for (const OrbitSample& point : samples.points) {
    if (point.is_at_image_border && IsPlaneInlier(point, plane, tolerance))
      ++border_counts[point.view_index];
  }
  return std::ranges::count_if(border_counts, [](size_t count) {
           return count >= kMinBorderSampleCount;
         }) >= kMinViewFraction * samples.views.size();
}

// Returns true if few samples above `plane` are in the color range that holds half of its inliers.
bool HasDistinctColor(std::span<const OrbitSample> points,
                      const Eigen::Hyperplane<double, 3>& plane, double tolerance) {
  constexpr double kMinColorRadius = 8, kMaxSimilarFraction = 0.02;
  std::vector<Eigen::Vector3d> inlier_colors, colors_above;
  for (const OrbitSample& point : points) {
    if (IsPlaneInlier(point, plane, tolerance))
      inlier_colors.emplace_back(point.color.cast<double>());
    if (plane.signedDistance(point.position) > tolerance)
      colors_above.emplace_back(point.color.cast<double>());
  }
  if (inlier_colors.empty()) return false;
  const Eigen::Vector3d median_color = ComputeMedianPoint(inlier_colors);
  std::vector<double> distances(inlier_colors.size());
  for (size_t i = 0; i < distances.size(); ++i)
    distances[i] = (inlier_colors[i] - median_color).norm();
  const double radius = std::max(kMinColorRadius, ComputeMedian(std::move(distances)));
  const ptrdiff_t similar_count = std::ranges::count_if(
      colors_above,
      [&](const Eigen::Vector3d& color) { return (color - median_color).norm() <= radius; });
  return similar_count <= kMaxSimilarFraction * colors_above.size();
}

// Returns false if `plane` has almost no central samples above it, as a subject's top face does.
bool HasSubjectAbove(std::span<const OrbitSample> points, const Eigen::Hyperplane<double, 3>& plane,
                     double tolerance) {
  constexpr double kMinCentralFractionAbove = 0.1;
  const ptrdiff_t above_count = std::ranges::count_if(points, [&](const OrbitSample& point) {
    return point.is_central && plane.signedDistance(point.position) > tolerance;
  });
  return above_count >
         kMinCentralFractionAbove * std::ranges::count(points, true, &OrbitSample::is_central);
}

}  // namespace

std::optional<SupportPlane> FindSupportPlane(const OrbitSamples& samples) {
  constexpr int kRefitCount = 2;
  if (samples.points.empty()) return std::nullopt;
  // Covers both the noise of the depth and the roughness of a ground.
  const double tolerance = std::max(3 * samples.pixel_footprint, samples.spacing / 2);
  std::optional<Eigen::Hyperplane<double, 3>> plane = FindDominantPlane(samples, tolerance);
  if (!plane) return std::nullopt;
  for (int i = 0; i < kRefitCount; ++i) RefitPlane(samples.points, tolerance, *plane);
  const bool is_truncated = IsTruncatedByImages(samples, *plane, tolerance);
  // `FindSubject` finds no subject on a truncated plane with nothing above it.
  if (!is_truncated && !(HasSubjectAbove(samples.points, *plane, tolerance) &&
                         HasDistinctColor(samples.points, *plane, tolerance)))
    return std::nullopt;
  plane->offset() -= tolerance;
  return SupportPlane{*plane, is_truncated};
}

}  // namespace relievo

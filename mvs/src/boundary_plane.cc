#include "mvs/src/boundary_plane.h"

#include <Eigen/Dense>
#include <algorithm>
#include <cmath>
#include <vector>

#include "relievo/core/hash.h"

namespace relievo {
namespace {

struct BoundarySupport {
  // Evaluates every `stride`-th of `points`.
  BoundarySupport(const std::vector<Eigen::Vector3f>& points, size_t stride,
                  const Eigen::Vector3f& plane, float tolerance) {
    for (size_t i = 0; i < points.size(); i += stride) {
      const float residual = ComputePlaneResidual(plane, points[i]);
      inlier_count += std::abs(residual) < tolerance ? 1 : 0;
      behind_count += residual < -3 * tolerance ? 1 : 0;
    }
  }

  int inlier_count = 0;
  int behind_count = 0;  // Points that the plane would occlude.
};

// Accumulates the first and second moments of points (x, y, inverse depth).
class MomentAccumulator {
 public:
  void AddPoint(const Eigen::Vector3f& point) {
    const Eigen::Vector4d homogeneous = point.cast<double>().homogeneous();
    moments_ += homogeneous * homogeneous.transpose();
  }
  Eigen::Vector3d ComputeMean() const { return moments_.topRightCorner<3, 1>() / moments_(3, 3); }
  Eigen::Matrix3d ComputeCovariance() const {
    return moments_.topLeftCorner<3, 3>() / moments_(3, 3) -
           ComputeMean() * ComputeMean().transpose();
  }
  Eigen::Matrix2d ComputeXyCovariance() const { return ComputeCovariance().topLeftCorner<2, 2>(); }

 private:
  Eigen::Matrix4d moments_ = Eigen::Matrix4d::Zero();
};

Eigen::Vector3f EstimatePlaneByRansac(const std::vector<Eigen::Vector3f>& points, float tolerance) {
  Eigen::Vector3f best_plane = Eigen::Vector3f::Zero();
  int best_score = 0;
  for (uint32_t counter = 0; counter < 3 * std::min<size_t>(200, points.size()); counter += 3) {
    Eigen::Matrix3f sample;
    for (uint32_t i = 0; i < 3; ++i) {
      sample.row(i) = points[HashUint32(counter + i) % points.size()];
    }
    const std::optional<Eigen::Vector3f> plane =
        SolvePlane(sample, kRegionCellSizePx * kRegionCellSizePx);
    if (!plane) continue;
    const BoundarySupport support(points, 1 + points.size() / 300, *plane, tolerance);
    const int score = support.inlier_count - support.behind_count;
    if (score > best_score) {
      best_score = score;
      best_plane = *plane;
    }
  }
  return best_plane;
}

}  // namespace

std::optional<Eigen::Vector3f> SolvePlane(Eigen::Matrix3f points, float min_double_area_px) {
  const Eigen::Vector3f inverse_depths = points.col(2);
  points.col(2).setOnes();
  if (std::abs(points.determinant()) < min_double_area_px) return std::nullopt;
  return points.inverse() * inverse_depths;
}

std::optional<BoundaryPlane> FitBoundaryPlane(const TexturelessRegion& region, float tolerance) {
  constexpr int kMinInlierCount = 8;
  constexpr double kMaxLeverage = 30;
  const std::vector<Eigen::Vector3f>& points = region.boundary_points;
  Eigen::Vector3f plane = EstimatePlaneByRansac(points, tolerance);
  MomentAccumulator inliers;
  for (int iteration = 0; iteration < 3; ++iteration) {
    if (BoundarySupport(points, 1, plane, tolerance).inlier_count < kMinInlierCount) {
      return std::nullopt;
    }
    inliers = {};
    for (const Eigen::Vector3f& point : points) {
      if (std::abs(ComputePlaneResidual(plane, point)) < tolerance) inliers.AddPoint(point);
    }
    const Eigen::Vector2d slopes =
        (inliers.ComputeXyCovariance() + 1e-3 * Eigen::Matrix2d::Identity()).inverse() *
        inliers.ComputeCovariance().topRightCorner<2, 1>();
    plane << slopes.cast<float>(),
        static_cast<float>(inliers.ComputeMean().z() - slopes.dot(inliers.ComputeMean().head<2>()));
  }
  const BoundarySupport support(points, 1, plane, tolerance);
  if (4 * support.behind_count > support.inlier_count) return std::nullopt;

  // The leverage is the mean squared Mahalanobis distance of the cells from the inliers. It is 1
  // if the inliers surround a disk, and large if they are collinear and underconstrain the plane.
  MomentAccumulator interior;
  for (const Eigen::Vector2i& cell : region.cells) {
    interior.AddPoint(GetCellCenterPx(cell).homogeneous());
  }
  const Eigen::Vector2d offset_px = (interior.ComputeMean() - inliers.ComputeMean()).head<2>();
  const double leverage = (inliers.ComputeXyCovariance().inverse() *
                           (interior.ComputeXyCovariance() + offset_px * offset_px.transpose()))
                              .trace();
  if (!(leverage < kMaxLeverage)) return std::nullopt;
  return BoundaryPlane{
      plane, leverage < 2.5 && support.inlier_count >= 0.5 * region.boundary_edge_count &&
                 std::ssize(points) - support.behind_count >= 0.75 * region.boundary_edge_count};
}

int CountBoundaryInliers(const TexturelessRegion& region, const Eigen::Vector3f& plane,
                         float tolerance) {
  return BoundarySupport(region.boundary_points, 1, plane, tolerance).inlier_count;
}

}  // namespace relievo

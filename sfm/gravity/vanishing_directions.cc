#include <Eigen/Eigenvalues>
#include <cmath>
#include <random>

#include "sfm/gravity/up_observation.h"

// The evidence of the directions that many line segments share, each of which may be vertical or
// horizontal. All images vote in the model frame, so no Manhattan world is assumed.
namespace relievo {
namespace {

// The maximum angle between an inlier segment and the great circle from its midpoint to the
// vanishing direction.
constexpr double kMaxSegmentErrorRad = 2 * kRadiansPerDegree;

// A segment on the unit sphere of its camera, in the axes of the model.
struct SphericalSegment {
  bool IsInlier(const Eigen::Vector3d& direction,
                double max_error_rad = kMaxSegmentErrorRad) const {
    const double residual = normal.dot(direction);
    return residual * residual < max_error_rad * max_error_rad * GetSquaredLeverArm(direction);
  }
  // Returns the squared sine of the angle from the midpoint to `direction`.
  double GetSquaredLeverArm(const Eigen::Vector3d& direction) const {
    const double cosine = midpoint.dot(direction);
    return 1 - cosine * cosine;
  }

  Eigen::Vector3d normal;  // Of the plane through the segment and the camera center.
  Eigen::Vector3d midpoint;
  double weight;  // The length, as a fraction of the image's long side.
};

std::vector<SphericalSegment> BackProjectSegments(const SparseModel& model,
                                                  const GravityCuesByImageId& cues) {
  std::vector<SphericalSegment> segments;
  for (const auto& [image_id, image_cues] : cues) {
    if (image_cues.appearance.line_segments.empty()) continue;
    const RegisteredImage& image = model.images.at(image_id);
    const Camera& camera = model.cameras.at(image.camera_id);
    const CameraIntrinsics intrinsics = GetIntrinsics(camera);
    const Eigen::Vector2d size_px(camera.width, camera.height);
    const Eigen::Quaterniond world_from_cam = image.cam_from_world.rotation.conjugate();
    for (const LineSegment& segment : image_cues.appearance.line_segments) {
      const Eigen::Vector2d start_px = segment.start.cast<double>().cwiseProduct(size_px);
      const Eigen::Vector2d end_px = segment.end.cast<double>().cwiseProduct(size_px);
      const auto start = ComputeBearing(intrinsics, start_px);
      const auto end = ComputeBearing(intrinsics, end_px);
      if (!start || !end) continue;
      segments.push_back({world_from_cam * start->cross(*end).normalized(),
                          world_from_cam * (*start + *end).normalized(),
                          (end_px - start_px).norm() / size_px.maxCoeff()});
    }
  }
  return segments;
}

double SumInlierWeights(std::span<const SphericalSegment> segments,
                        const Eigen::Vector3d& direction) {
  double sum = 0;
  for (const SphericalSegment& segment : segments)
    sum += segment.IsInlier(direction) ? segment.weight : 0;
  return sum;
}

// RANSAC on the intersections of pairs of segments.
Eigen::Vector3d FindDominantDirection(std::span<const SphericalSegment> segments,
                                      std::mt19937& random) {
  constexpr int kSampleCount = 300;
  Eigen::Vector3d best_direction = Eigen::Vector3d::UnitZ();
  double best_weight = 0;
  for (int i = 0; i < kSampleCount; ++i) {
    const Eigen::Vector3d& normal = segments[random() % segments.size()].normal;
    const Eigen::Vector3d intersection = normal.cross(segments[random() % segments.size()].normal);
    if (intersection.isZero()) continue;
    const Eigen::Vector3d direction = intersection.normalized();
    if (const double weight = SumInlierWeights(segments, direction); weight > best_weight) {
      best_weight = weight;
      best_direction = direction;
    }
  }
  return best_direction;
}

struct VanishingDirection {
  Eigen::Vector3d direction;
  double stddev_rad = 0;  // Along the least constrained axis.
  double inlier_count = 0;
};

VanishingDirection RefineVanishingDirection(std::span<const SphericalSegment> segments,
                                            const Eigen::Vector3d& initial_direction) {
  constexpr int kIterationCount = 6;
  constexpr double kMinSquaredLeverArm = 0.05;
  VanishingDirection result{initial_direction};
  for (int iteration = 0; iteration < kIterationCount; ++iteration) {
    Eigen::Matrix3d scatter = Eigen::Matrix3d::Zero();
    result.inlier_count = 0;
    for (const SphericalSegment& segment : segments) {
      if (!segment.IsInlier(result.direction)) continue;
      scatter += segment.weight * segment.weight * segment.normal * segment.normal.transpose() /
                 std::max(kMinSquaredLeverArm, segment.GetSquaredLeverArm(result.direction));
      ++result.inlier_count;
    }
    if (result.inlier_count <= 2) return {initial_direction};
    const Eigen::SelfAdjointEigenSolver<Eigen::Matrix3d> solver(scatter);
    result.direction = solver.eigenvectors().col(0);
    // The same scene line recurs in several images and in several pieces.
    constexpr double kSegmentsPerSceneLine = 4;
    result.stddev_rad = std::sqrt(kSegmentsPerSceneLine * std::abs(solver.eigenvalues()[0]) /
                                  (solver.eigenvalues()[1] * (result.inlier_count - 2)));
  }
  return result;
}

}  // namespace

void AddVanishingDirectionEvidence(const SparseModel& model, const GravityCuesByImageId& cues,
                                   UpEvidence& evidence) {
  using enum UpRelation;
  constexpr int kMaxDirectionCount = 5;
  // The probability that a segment of random orientation is an inlier of a given direction.
  constexpr double kChanceInlierFraction = 2 * kMaxSegmentErrorRad / std::numbers::pi;
  // The search finds the best of many directions, and textures are not isotropic.
  constexpr double kMinRatioToChance = 3, kMinExcessCount = 10;
  // A direction is half reliable if it has this many inliers more than those minimums.
  constexpr double kHalfReliableCount = 15;
  // Walls are vertical, whereas roads and their surroundings slope.
  constexpr double kVerticalStddevRad = 0.3 * kRadiansPerDegree;
  constexpr double kHorizontalStddevRad = 1.5 * kRadiansPerDegree;
  constexpr double kVerticalLogOdds = 2.25, kHorizontalLogOdds = 1.5;
  std::vector<SphericalSegment> segments = BackProjectSegments(model, cues);
  std::mt19937 random;  // NOLINT(*-random-generator-seed): the result must be reproducible.
  for (int i = 0; i < kMaxDirectionCount && !segments.empty(); ++i) {
    const auto [direction, stddev_rad, inlier_count] =
        RefineVanishingDirection(segments, FindDominantDirection(segments, random));
    const double excess_count =
        inlier_count - kMinExcessCount -
        kMinRatioToChance * kChanceInlierFraction * static_cast<double>(segments.size());
    if (excess_count <= 0 || !std::isfinite(stddev_rad)) return;
    // Also removes marginal outliers, which would give a second, biased copy of the direction.
    std::erase_if(segments, [&](const SphericalSegment& segment) {
      return segment.IsInlier(direction, 2.5 * kMaxSegmentErrorRad);
    });
    const double reliability = excess_count / (excess_count + kHalfReliableCount);
    const double vertical_stddev_rad = std::hypot(kVerticalStddevRad, stddev_rad);
    evidence.observations.push_back(
        {GravityCue::kVanishingDirections,
         {{kEqual, direction, vertical_stddev_rad, kVerticalLogOdds * reliability},
          {kEqual, -direction, vertical_stddev_rad, kVerticalLogOdds * reliability},
          {kPerpendicular, direction, std::hypot(kHorizontalStddevRad, stddev_rad),
           kHorizontalLogOdds * reliability}},
         reliability});
  }
}

}  // namespace relievo

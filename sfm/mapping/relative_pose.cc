#include "sfm/mapping/relative_pose.h"

#include <ceres/tiny_solver.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>

#include "sfm/mapping/epipolar_geometry.h"
#include "sfm/mapping/virtual_view.h"
#include "sfm/matching/opencv_adapters.h"

namespace relievo {
namespace {

struct RayCorrespondences {
  int size() const { return static_cast<int>(rays1.size()); }

  std::vector<Eigen::Vector3d> rays1, rays2;
};

// Robust Sampson distances as a function of a 5-DoF update to `initial_pose`. ceres::TinySolver
// prescribes the names `Scalar`, `NUM_RESIDUALS`, `NUM_PARAMETERS` and `NumResiduals`.
struct RelativePoseCost {
  using Scalar = double;
  // NOLINTNEXTLINE(readability-identifier-naming)
  enum { NUM_RESIDUALS = Eigen::Dynamic, NUM_PARAMETERS = 5 };
  using PoseDelta = Eigen::Matrix<double, NUM_PARAMETERS, 1>;

  int NumResiduals() const { return rays.size(); }

  Pose ApplyDelta(const PoseDelta& delta) const {
    const Eigen::Vector3d tangent = initial_pose.translation.unitOrthogonal();
    return {
        Eigen::Quaterniond(1, delta[0], delta[1], delta[2]).normalized() * initial_pose.rotation,
        (initial_pose.translation + delta[3] * tangent +
         delta[4] * initial_pose.translation.cross(tangent))
            .normalized()};
  }

  bool operator()(const double* parameters, double* residuals, double* jacobian) const {
    const auto compute_residuals = [&](const PoseDelta& delta, double* output) {
      const EpipolarGeometry geometry(ApplyDelta(delta));
      for (int i = 0; i < rays.size(); ++i) {
        const double distance =
            2 * geometry.ComputeSampsonDistance(rays.rays1[i], rays.rays2[i]) / max_error;
        output[i] = distance / std::sqrt(1 + distance * distance);
      }
    };
    constexpr double kFiniteDifferenceStep = 1e-7;
    compute_residuals(PoseDelta(parameters), residuals);
    for (int column = 0; jacobian != nullptr && column < NUM_PARAMETERS;
         ++column, jacobian += rays.size()) {
      compute_residuals(PoseDelta(parameters) + kFiniteDifferenceStep * PoseDelta::Unit(column),
                        jacobian);
      for (int i = 0; i < rays.size(); ++i)
        jacobian[i] = (jacobian[i] - residuals[i]) / kFiniteDifferenceStep;
    }
    return true;
  }

  const RayCorrespondences& rays;
  Pose initial_pose;
  double max_error;
};

// Returns nullopt if the solution is unusable. TinySolver has no failure status, so a non-finite
// cost is the criterion.
std::optional<Pose> RefineRelativePose(const RayCorrespondences& rays, const Pose& initial_pose,
                                       double max_error) {
  const RelativePoseCost cost{rays, initial_pose, max_error};
  ceres::TinySolver<RelativePoseCost> solver;
  solver.options.max_num_iterations = 10;
  RelativePoseCost::PoseDelta delta = RelativePoseCost::PoseDelta::Zero();
  if (!std::isfinite(solver.Solve(cost, &delta).final_cost)) return std::nullopt;
  return cost.ApplyDelta(delta);
}

// Returns the inlier ratio, with each inlier weighted by 1 - |error| / `max_error`.
double ComputeMsacScore(const RayCorrespondences& rays, const Pose& pose, double max_error) {
  const EpipolarGeometry geometry(pose);
  double score = 0;
  for (int i = 0; i < rays.size(); ++i) {
    if (!geometry.IsInlier(rays.rays1[i], rays.rays2[i], max_error)) continue;
    score +=
        1 - std::abs(geometry.ComputeSampsonDistance(rays.rays1[i], rays.rays2[i])) / max_error;
  }
  return score / rays.size();
}

// The correspondences that lie in a virtual view of each camera.
struct VirtualViewPair {
  // USAC's internal thresholds assume pixel units.
  static constexpr double kFocalLengthPx = 1000;

  explicit VirtualViewPair(const RayCorrespondences& rays)
      : view1_from_cam1(SelectVirtualView(rays.rays1)) {
    std::vector<Eigen::Vector3d> visible_rays2;
    for (int i = 0; i < rays.size(); ++i) {
      if (IsInVirtualView(view1_from_cam1 * rays.rays1[i])) visible_rays2.push_back(rays.rays2[i]);
    }
    view2_from_cam2 = SelectVirtualView(visible_rays2);
    for (int i = 0; i < rays.size(); ++i) {
      const Eigen::Vector3d ray1 = view1_from_cam1 * rays.rays1[i],
                            ray2 = view2_from_cam2 * rays.rays2[i];
      if (!IsInVirtualView(ray1) || !IsInVirtualView(ray2)) continue;
      pixels1.push_back(cv::Point2d(ray1.x(), ray1.y()) * (kFocalLengthPx / ray1.z()));
      pixels2.push_back(cv::Point2d(ray2.x(), ray2.y()) * (kFocalLengthPx / ray2.z()));
    }
  }

  // Converts view2_from_view1 to cam2_from_cam1, with a baseline of 1.
  Pose ToCameraPose(const cv::Mat& cv_rotation, const cv::Mat& cv_translation) const {
    const Eigen::Vector3d translation = ToEigen<3, 1>(cv_translation);
    return Pose{view2_from_cam2.conjugate()} *
           Pose{Eigen::Quaterniond(ToEigen<3, 3>(cv_rotation)).normalized(),
                translation.norm() > 0 ? translation.normalized() : Eigen::Vector3d::UnitX()} *
           Pose{view1_from_cam1};
  }

  Eigen::Quaterniond view1_from_cam1, view2_from_cam2;
  std::vector<cv::Point2d> pixels1, pixels2;
};

struct PoseCandidate {
  Pose cam2_from_cam1;
  double score_penalty;  // Subtracted from the MSAC score.
};

std::vector<PoseCandidate> EstimatePoseCandidates(const RayCorrespondences& rays,
                                                  bool may_be_planar, double max_error) {
  constexpr size_t kMinSampleCount = 8;
  constexpr double kFocalLengthPx = VirtualViewPair::kFocalLengthPx;
  const cv::Mat camera_matrix(cv::Matx33d::diag({kFocalLengthPx, kFocalLengthPx, 1}));
  const VirtualViewPair views(rays);
  const cv::UsacParams ransac_options = MakeRansacOptions(kFocalLengthPx * max_error / 2, 100);
  std::vector<PoseCandidate> candidates;
  if (views.pixels1.size() < kMinSampleCount) return candidates;
  cv::Mat inlier_mask;
  const cv::Mat essential_matrix =
      cv::findEssentialMat(views.pixels1, views.pixels2, camera_matrix, camera_matrix,
                           cv::noArray(), cv::noArray(), inlier_mask, ransac_options);
  if (essential_matrix.rows == 3) {
    cv::Mat rotation1, rotation2, translation;
    cv::decomposeEssentialMat(essential_matrix, rotation1, rotation2, translation);
    const std::array poses = {
        views.ToCameraPose(rotation1, translation), views.ToCameraPose(rotation1, -translation),
        views.ToCameraPose(rotation2, translation), views.ToCameraPose(rotation2, -translation)};
    const auto compute_score = [&](const Pose& pose) {
      return ComputeMsacScore(rays, pose, max_error);
    };
    candidates.push_back({std::ranges::max(poses, {}, compute_score), may_be_planar ? 0.04 : 0});
  }
  const cv::Mat homography =
      may_be_planar ? cv::findHomography(views.pixels1, views.pixels2, inlier_mask, ransac_options)
                    : cv::Mat();
  if (homography.empty()) return candidates;
  std::vector<cv::Mat> rotations, translations, normals;
  cv::decomposeHomographyMat(homography, camera_matrix, rotations, translations, normals);
  for (size_t i = 0; i < rotations.size(); ++i) {
    // A homography has two physically valid decompositions. The spurious one usually views the
    // plane at a grazing angle, which is penalized.
    const Pose pose = views.ToCameraPose(rotations[i], translations[i]);
    if (ComputeMsacScore(rays, pose, max_error) > 0.2)
      candidates.push_back({pose, 0.04 * (1 - std::abs(normals[i].at<double>(2)))});
  }
  return candidates;
}

// Converts `error_px` to an angle with the mean focal length of `pair`.
double NormalizePixelError(const Reconstruction& reconstruction, const ViewGraphPair& pair,
                           double error_px) {
  return 2 * error_px /
         (reconstruction.GetFocalLength(pair.image_index1) +
          reconstruction.GetFocalLength(pair.image_index2));
}

}  // namespace

RelativePoseEdge CreateEdgeFromPose(const Reconstruction& reconstruction, const ViewGraphPair& pair,
                                    const Pose& cam2_from_cam1, double max_error_px) {
  const double max_error = NormalizePixelError(reconstruction, pair, max_error_px);
  // Most matches that verification rejected are false, and a wide tolerance would admit many.
  constexpr double kMaxUnverifiedErrorPx = 2;
  const double max_unverified_error =
      NormalizePixelError(reconstruction, pair, kMaxUnverifiedErrorPx);
  const EpipolarGeometry geometry(cam2_from_cam1);
  RelativePoseEdge edge{pair.image_index1, pair.image_index2, cam2_from_cam1};
  size_t parallax_match_count = 0;
  for (size_t i = 0; const FeatureMatch match : pair.geometry.GetAllMatches()) {
    const bool is_verified = i++ < pair.geometry.inlier_matches.size();
    const Eigen::Vector3d ray1 = reconstruction.GetRay({pair.image_index1, match.index1}),
                          ray2 = reconstruction.GetRay({pair.image_index2, match.index2});
    if (!geometry.IsInlier(ray1, ray2, is_verified ? max_error : max_unverified_error)) continue;
    edge.inlier_matches.push_back(match);
    parallax_match_count += geometry.ComputeParallax(ray1, ray2) > 0.01 ? 1 : 0;
  }
  edge.is_pure_rotation = parallax_match_count < edge.inlier_matches.size() / 10;
  return edge;
}

std::optional<RelativePoseEdge> EstimateRelativePose(const Reconstruction& reconstruction,
                                                     const ViewGraphPair& pair) {
  constexpr double kMaxErrorPx = 4;
  constexpr size_t kMaxSampleCount = 200;
  // Uncalibrated verification says little about a pair of wide images.
  const bool is_perspective =
      reconstruction.GetCalibration(pair.image_index1).projection == Projection::kPerspective &&
      reconstruction.GetCalibration(pair.image_index2).projection == Projection::kPerspective;
  std::vector<FeatureMatch> matches = pair.geometry.inlier_matches;
  if (!is_perspective) matches.append_range(pair.geometry.outlier_matches);
  RayCorrespondences rays;
  for (size_t i = 0; i < matches.size(); i += 1 + matches.size() / kMaxSampleCount) {
    const Eigen::Vector3d ray1 = reconstruction.GetRay({pair.image_index1, matches[i].index1}),
                          ray2 = reconstruction.GetRay({pair.image_index2, matches[i].index2});
    if (ray1.hasNaN() || ray2.hasNaN()) continue;
    rays.rays1.push_back(ray1);
    rays.rays2.push_back(ray2);
  }
  if (rays.rays1.size() < kMinInlierCount) return std::nullopt;
  const double max_error = NormalizePixelError(reconstruction, pair, kMaxErrorPx);
  std::optional<Pose> best_pose;
  double best_score = 0;
  for (const auto& [initial_pose, score_penalty] : EstimatePoseCandidates(
           rays, pair.geometry.is_planar_or_panoramic || !is_perspective, max_error)) {
    const std::optional<Pose> pose = RefineRelativePose(rays, initial_pose, max_error);
    if (!pose) continue;
    const double score = ComputeMsacScore(rays, *pose, max_error) - score_penalty;
    if (score > best_score) std::tie(best_score, best_pose) = std::pair(score, pose);
  }
  if (!best_pose) return std::nullopt;
  RelativePoseEdge edge = CreateEdgeFromPose(reconstruction, pair, *best_pose, kMaxErrorPx);
  if (edge.inlier_matches.size() <
      std::max(kMinInlierCount, pair.geometry.inlier_matches.size() / 3))
    return std::nullopt;
  return edge;
}

}  // namespace relievo

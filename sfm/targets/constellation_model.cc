#include "sfm/targets/constellation_model.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <ranges>

#include "relievo/core/point_statistics.h"
#include "relievo/core/statistics.h"
#include "sfm/gravity/point_scatter.h"

namespace relievo {
namespace {

// The targets with the highest scores are equally likely. Most of the remaining probability
// follows the score, and the rest only the rank, since the clutter may be stronger.
std::vector<double> ComputeTargetPriors(const std::vector<ConstellationTarget>& targets,
                                        size_t point_count) {
  constexpr double kRankWeight = 0.15, kScoreExponent = 4;
  // This is still a target's score if up to a third of the points have none.
  auto scores =
      targets | std::views::transform(&ConstellationTarget::score) | std::ranges::to<std::vector>();
  std::ranges::sort(scores, std::greater());
  const double typical_score = scores[std::min(scores.size() - 1, 2 * point_count / 3)];
  Eigen::ArrayXd by_score(targets.size()), by_rank(targets.size());
  for (size_t i = 0; i < targets.size(); ++i) {
    const auto index = static_cast<Eigen::Index>(i);
    by_score[index] = std::pow(std::min(1.0, targets[i].score / typical_score), kScoreExponent);
    by_rank[index] = 1.0 / std::max(i + 1, point_count);
  }
  const Eigen::ArrayXd priors =
      (1 - kRankWeight) * by_score / by_score.sum() + kRankWeight * by_rank / by_rank.sum();
  return {priors.begin(), priors.end()};
}

// Returns the two largest standard deviations of `points`, without remote ones such as a base
// station. The second has a lower bound, since the site of collinear points has an area too.
Eigen::Vector2d EstimateConstellationSpread(const std::vector<ConstellationPoint>& points) {
  constexpr double kMaxRelativeDistance = 4, kMinAspectRatio = 0.2;
  std::vector<Eigen::Vector3d> positions;
  positions.reserve(points.size());
  for (const ConstellationPoint& point : points) positions.push_back(point.position_m);
  const Eigen::Vector3d center = ComputeMedianPoint(positions);
  std::vector<double> distances_m;
  for (Eigen::Vector3d& position : positions) {
    position -= center;
    if (std::isnan(position.z())) position.z() = 0;
    distances_m.push_back(position.norm());
  }
  const double max_distance_m = kMaxRelativeDistance * ComputeMedian(std::move(distances_m));
  std::erase_if(positions,
                [&](const Eigen::Vector3d& position) { return position.norm() > max_distance_m; });
  const Eigen::Vector3d stddevs_m = ComputePointScatter(positions).stddevs;
  return {stddevs_m[2], std::max(stddevs_m[1], kMinAspectRatio * stddevs_m[2])};
}

// The coordinates of a point that the user has marked are rarely unrelated to its target.
double GetLogUnmatchedPrior(const ConstellationPoint& point) {
  constexpr double kWrongMarkProbability = 1e-3;
  return point.IsMarked() && point.hinted_target_index >= 0 ? std::log(kWrongMarkProbability) : 0;
}

}  // namespace

ConstellationModel::ConstellationModel(const Constellation& constellation)
    : constellation_(constellation),
      target_priors_(ComputeTargetPriors(constellation.targets, constellation.points.size())) {
  constexpr double kMinRelativeStddev = 0.001, kMaxRelativeStddev = 0.1, kMaxStddevM = 5;
  if (constellation.prior) {
    area_m2_ = constellation.prior->site_area_m2;
    radius_m_ = std::sqrt(area_m2_ / (2 * std::numbers::pi));
  } else {
    const Eigen::Vector2d spread_m = EstimateConstellationSpread(constellation.points);
    area_m2_ = 4 * std::numbers::pi * spread_m.prod();
    radius_m_ = spread_m.norm();
  }
  stddevs_m_ = {std::max(constellation.min_stddev_m, kMinRelativeStddev * radius_m_)};
  while (stddevs_m_.back() < std::min(kMaxStddevM, kMaxRelativeStddev * radius_m_))
    stddevs_m_.push_back(2 * stddevs_m_.back());
  std::ranges::reverse(stddevs_m_);
}

double ConstellationModel::ComputeSquaredResidual(int point_index,
                                                  const Eigen::Vector3d& target_in_world) const {
  constexpr double kHeightWeight = 1.0 / 9;
  const Eigen::Vector3d residual_m =
      target_in_world - constellation_.points[point_index].position_m;
  return residual_m.head<2>().squaredNorm() +
         (std::isnan(residual_m.z()) ? 0 : kHeightWeight * residual_m.z() * residual_m.z());
}

std::vector<PointCorrespondence> ConstellationModel::ListCorrespondences(
    const TargetIndices& target_indices) const {
  constexpr double kRelativeStddev = 0.01;
  std::vector<PointCorrespondence> correspondences;
  for (const auto& [point, target_index] : std::views::zip(constellation_.points, target_indices)) {
    if (target_index < 0) continue;
    correspondences.push_back({constellation_.targets[target_index].position, point.position_m,
                               kRelativeStddev * radius_m_});
  }
  return correspondences;
}

std::optional<Sim3> ConstellationModel::FitTransform(const TargetIndices& target_indices) const {
  constexpr double kMaxTiltRad = 45 * kRadiansPerDegree;
  const std::vector<PointCorrespondence> correspondences = ListCorrespondences(target_indices);
  if (correspondences.size() == 1 && constellation_.prior)
    return Sim3{.translation = -ComputeResidual({}, correspondences[0])};
  if (correspondences.size() < 2) return std::nullopt;
  // Without heights, a tilt would only absorb horizontal residuals.
  const bool has_heights = std::ranges::count_if(correspondences, [](const auto& correspondence) {
                             return !std::isnan(correspondence.point_in_world.z());
                           }) >= 2;
  const Eigen::Vector3d up = Eigen::Vector3d::UnitZ();
  Sim3 world_from_targets = EstimateSim3(
      correspondences, {up, has_heights ? kWeakGravityStddevRad : 2 * kRadiansPerDegree});
  // Upside down, coplanar targets would fit their mirror image.
  if (!(ComputeVectorAngle(world_from_targets.GetUpInModel(), up) < kMaxTiltRad))
    return std::nullopt;
  return world_from_targets;
}

double ConstellationModel::ComputeLogAssignmentPrior(const TargetIndices& target_indices) const {
  // The detection rate is uniform from 0 to 1, and the targets are drawn without replacement.
  const auto point_count = static_cast<double>(target_indices.size());
  double log_prior = -std::log(point_count + 1), remaining_prior = 1, match_count = 0;
  for (const auto& [point_index, target_index] : target_indices | std::views::enumerate) {
    if (target_index < 0) {
      log_prior += GetLogUnmatchedPrior(constellation_.points[point_index]);
      continue;
    }
    const double target_prior = target_priors_[target_index];
    log_prior += std::log(GetMatchPrior(static_cast<int>(point_index), target_index,
                                        std::min(1.0, target_prior / remaining_prior)) *
                          (match_count + 1) / (point_count - match_count));
    remaining_prior = std::max(1e-9, remaining_prior - target_prior);
    ++match_count;
  }
  return log_prior;
}

// Laplace's approximation: the prior density of the transform times the volume of its posterior.
double ConstellationModel::ComputeOccamFactor(
    const Sim3& world_from_targets, const std::vector<PointCorrespondence>& correspondences,
    double stddev_m) const {
  constexpr double kTwoPi = 2 * std::numbers::pi, kLogScaleRange = 1.5;
  constexpr double kWrongPriorProbability = 0.02;
  const auto count = static_cast<double>(correspondences.size());
  Eigen::Vector3d centroid = Eigen::Vector3d::Zero();
  for (const PointCorrespondence& correspondence : correspondences)
    centroid += correspondence.point_in_model / count;
  double squared_lever_sum_m2 = 0;
  for (const PointCorrespondence& correspondence : correspondences) {
    squared_lever_sum_m2 +=
        (world_from_targets.scale * (correspondence.point_in_model - centroid)).squaredNorm();
  }
  const double offset_variance_m2 = stddev_m * stddev_m / count,
               shape_variance = stddev_m * stddev_m / (squared_lever_sum_m2 + 1e-12);
  // Any two targets fit any two points, unless the user has chosen them.
  const bool has_marks = std::ranges::any_of(constellation_.points, &ConstellationPoint::IsMarked);
  const double uninformed_factor = count < (has_marks ? 2 : 3)
                                       ? 0
                                       : std::min(1.0, kTwoPi * offset_variance_m2 / area_m2_) *
                                             std::min(1.0, shape_variance / kLogScaleRange);
  const std::optional<ConstellationPrior>& prior = constellation_.prior;
  if (!prior) return uninformed_factor;
  const auto convolve = [](double squared_norm, double variance, double prior_stddev) {
    return kTwoPi * variance *
           ComputePlanarDensity(squared_norm, variance + prior_stddev * prior_stddev);
  };
  const Eigen::Vector2d shape(std::log(world_from_targets.scale),
                              world_from_targets.GetHeadingRad());
  return convolve((world_from_targets * centroid - centroid).head<2>().squaredNorm(),
                  offset_variance_m2, prior->offset_stddev_m) *
             convolve(shape.squaredNorm(), shape_variance, prior->relative_stddev) +
         kWrongPriorProbability * uninformed_factor;
}

double ConstellationModel::ComputeLogEvidence(const TargetIndices& target_indices) const {
  if (std::ranges::max(target_indices) < 0) {
    return std::ranges::fold_left(
        constellation_.points | std::views::transform(GetLogUnmatchedPrior), 0.0, std::plus());
  }
  const std::optional<Sim3> world_from_targets = FitTransform(target_indices);
  if (!world_from_targets) return -INFINITY;
  const std::vector<PointCorrespondence> correspondences = ListCorrespondences(target_indices);
  std::vector<double> squared_residuals_m2;
  for (const auto& [point_index, target_index] : target_indices | std::views::enumerate) {
    if (target_index < 0) continue;
    squared_residuals_m2.push_back(ComputeSquaredResidual(
        static_cast<int>(point_index),
        *world_from_targets * constellation_.targets[target_index].position));
  }
  // The best of the equally likely standard deviations dominates their sum.
  double max_log_likelihood = -INFINITY;
  for (const double stddev_m : stddevs_m_) {
    double log_likelihood =
        std::log(ComputeOccamFactor(*world_from_targets, correspondences, stddev_m));
    for (const double squared_residual_m2 : squared_residuals_m2) {
      log_likelihood +=
          std::log(area_m2_ * ComputePlanarDensity(squared_residual_m2, stddev_m * stddev_m));
    }
    max_log_likelihood = std::max(max_log_likelihood, log_likelihood);
  }
  const double tilt =
      ComputeVectorAngle(world_from_targets->GetUpInModel(), Eigen::Vector3d::UnitZ()) /
      (constellation_.prior ? kWeakGravityStddevRad / 3 : kWeakGravityStddevRad);
  return max_log_likelihood - std::log(stddevs_m_.size()) - 2 * std::log1p(tilt * tilt) +
         ComputeLogAssignmentPrior(target_indices);
}

}  // namespace relievo

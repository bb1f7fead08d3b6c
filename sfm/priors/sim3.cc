#include "relievo/sfm/sim3.h"

#include <Eigen/Cholesky>
#include <Eigen/SVD>
#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>
#include <vector>

#include "relievo/core/hash.h"
#include "relievo/core/statistics.h"
#include "sfm/mapping/epipolar_geometry.h"

namespace relievo {
namespace {

Eigen::Vector3d ReplaceNanWithZero(const Eigen::Vector3d& vector) {
  return vector.array().isNaN().select(0, vector);
}

double ComputeCorrespondenceWeight(const PointCorrespondence& correspondence,
                                   size_t correspondence_count) {
  // The errors of neighboring GNSS positions are correlated, which limits the effective count.
  constexpr double kMaxEffectiveSampleCount = 10;
  return std::min(1.0, kMaxEffectiveSampleCount / static_cast<double>(correspondence_count)) /
         (correspondence.stddev_m * correspondence.stddev_m);
}

// Returns the mean of the member `point` over `correspondences`, ignoring NaN coordinates.
Eigen::Vector3d ComputePointCentroid(std::span<const PointCorrespondence> correspondences,
                                     Eigen::Vector3d PointCorrespondence::* point) {
  Eigen::Array3d sum = Eigen::Array3d::Zero(), finite_counts = Eigen::Array3d::Constant(1e-300);
  for (const PointCorrespondence& correspondence : correspondences) {
    sum += ReplaceNanWithZero(correspondence.*point).array();
    finite_counts += (correspondence.*point).array().isFinite().cast<double>();
  }
  return sum / finite_counts;
}

// Umeyama's closed-form solution, with `gravity` as an additional direction correspondence.
Sim3 EstimateSim3ClosedForm(std::span<const PointCorrespondence> correspondences,
                            const GravityPrior& gravity) {
  const Eigen::Vector3d model_centroid =
      ComputePointCentroid(correspondences, &PointCorrespondence::point_in_model);
  const Eigen::Vector3d world_centroid =
      ComputePointCentroid(correspondences, &PointCorrespondence::point_in_world);
  Eigen::Matrix3d covariance = Eigen::Matrix3d::Zero();
  double model_squared_sum = 1e-300, world_squared_sum = 0;
  for (const PointCorrespondence& correspondence : correspondences) {
    covariance += ComputeCorrespondenceWeight(correspondence, correspondences.size()) *
                  ReplaceNanWithZero(correspondence.point_in_world - world_centroid) *
                  (correspondence.point_in_model - model_centroid).transpose();
    model_squared_sum += (correspondence.point_in_model - model_centroid).squaredNorm();
    world_squared_sum +=
        ReplaceNanWithZero(correspondence.point_in_world - world_centroid).squaredNorm();
  }
  const double scale = std::sqrt(world_squared_sum / model_squared_sum);
  covariance = scale * covariance + Eigen::Vector3d::UnitZ() * gravity.up_in_model.transpose() /
                                        (gravity.stddev_rad * gravity.stddev_rad);
  const Eigen::JacobiSVD<Eigen::Matrix3d> svd(covariance,
                                              Eigen::ComputeFullU | Eigen::ComputeFullV);
  const double handedness = (svd.matrixU() * svd.matrixV().transpose()).determinant();
  const Eigen::Quaterniond rotation(svd.matrixU() * Eigen::Scaling(1.0, 1.0, handedness) *
                                    svd.matrixV().transpose());
  return {scale, rotation, world_centroid - scale * (rotation * model_centroid)};
}

}  // namespace

std::vector<PointCorrespondence> RemoveHeights(
    std::span<const PointCorrespondence> correspondences) {
  std::vector<PointCorrespondence> horizontal(std::from_range, correspondences);
  for (PointCorrespondence& correspondence : horizontal) correspondence.point_in_world.z() = NAN;
  return horizontal;
}

Eigen::Vector3d ComputeResidual(const Sim3& world_from_model,
                                const PointCorrespondence& correspondence) {
  return ReplaceNanWithZero(world_from_model * correspondence.point_in_model -
                            correspondence.point_in_world);
}

double ComputeRmse(const Sim3& world_from_model,
                   std::span<const PointCorrespondence> correspondences) {
  double squared_sum = 0;
  for (const PointCorrespondence& correspondence : correspondences)
    squared_sum += ComputeResidual(world_from_model, correspondence).squaredNorm();
  return std::sqrt(squared_sum / static_cast<double>(correspondences.size()));
}

double ComputeHorizontalRmsRadius(std::span<const PointCorrespondence> correspondences) {
  const Eigen::Vector3d centroid =
      ComputePointCentroid(correspondences, &PointCorrespondence::point_in_world);
  double squared_sum = 0;
  for (const PointCorrespondence& correspondence : correspondences)
    squared_sum += (correspondence.point_in_world - centroid).head<2>().squaredNorm();
  return std::sqrt(squared_sum / static_cast<double>(correspondences.size()));
}

Sim3 EstimateSim3(std::span<const PointCorrespondence> correspondences,
                  const GravityPrior& gravity) {
  using NormalMatrix = Eigen::Matrix<double, 7, 7>;
  Sim3 world_from_model = EstimateSim3ClosedForm(correspondences, gravity);
  const Eigen::Vector3d model_centroid =
      ComputePointCentroid(correspondences, &PointCorrespondence::point_in_model);
  // Gauss-Newton on rotation, translation and log scale, which leaves unknown heights
  // unconstrained.
  for (int iteration = 0; iteration < 6; ++iteration) {
    NormalMatrix normal_matrix = 1e-9 * NormalMatrix::Identity();
    Eigen::Matrix<double, 7, 1> rhs = Eigen::Matrix<double, 7, 1>::Zero();
    Eigen::Matrix<double, 3, 7> jacobian;
    const auto add_residual = [&](const Eigen::Vector3d& residual, double weight) {
      normal_matrix += weight * jacobian.transpose().lazyProduct(jacobian);
      rhs -= weight * jacobian.transpose() * residual;
    };
    for (const PointCorrespondence& correspondence : correspondences) {
      const Eigen::Vector3d centered_point =
          world_from_model * correspondence.point_in_model - world_from_model * model_centroid;
      jacobian << -ToCrossProductMatrix(centered_point), Eigen::Matrix3d::Identity(),
          centered_point;
      if (std::isnan(correspondence.point_in_world.z())) jacobian.row(2).setZero();
      add_residual(ComputeResidual(world_from_model, correspondence),
                   ComputeCorrespondenceWeight(correspondence, correspondences.size()));
    }
    jacobian << -ToCrossProductMatrix(world_from_model.rotation * gravity.up_in_model),
        Eigen::Matrix<double, 3, 4>::Zero();
    add_residual(world_from_model.rotation * gravity.up_in_model - Eigen::Vector3d::UnitZ(),
                 1 / (gravity.stddev_rad * gravity.stddev_rad));
    const Eigen::Matrix<double, 7, 1> step = normal_matrix.ldlt().solve(rhs);
    const Eigen::Vector3d world_centroid = world_from_model * model_centroid + step.segment<3>(3);
    world_from_model.rotation =
        Eigen::Quaterniond(1, step[0] / 2, step[1] / 2, step[2] / 2).normalized() *
        world_from_model.rotation;
    world_from_model.scale *= std::exp(step[6]);
    world_from_model.translation += world_centroid - world_from_model * model_centroid;
  }
  return world_from_model;
}

Sim3 EstimateSim3Robust(std::span<const PointCorrespondence> correspondences,
                        const GravityPrior& gravity) {
  constexpr uint32_t kTrialCount = 200;
  constexpr size_t kMinCountForSampling = 6;
  const auto compute_quantile_error = [&](const Sim3& world_from_model) {
    std::vector<double> errors_m;
    for (const PointCorrespondence& correspondence : correspondences)
      errors_m.push_back(ComputeResidual(world_from_model, correspondence).norm());
    return ComputeQuantile(std::move(errors_m), 0.6);
  };
  Sim3 best_transform = EstimateSim3(correspondences, gravity);
  double min_error_m = compute_quantile_error(best_transform);
  for (uint32_t trial = 0; trial < kTrialCount && correspondences.size() >= kMinCountForSampling;
       ++trial) {
    std::array<PointCorrespondence, 3> sample;
    for (uint32_t i = 0; i < 3; ++i)
      sample[i] = correspondences[HashUint32(3 * trial + i + 1) % correspondences.size()];
    const Sim3 hypothesis = EstimateSim3(sample, gravity);
    if (!hypothesis.translation.allFinite()) continue;
    if (const double error_m = compute_quantile_error(hypothesis); error_m < min_error_m)
      std::tie(best_transform, min_error_m) = std::pair(hypothesis, error_m);
  }
  return best_transform;
}

Sim3 EstimateLeveledSim3(std::span<const PointCorrespondence> correspondences,
                         const Eigen::Vector3d& up_in_model) {
  Sim3 world_from_model =
      EstimateSim3(RemoveHeights(correspondences), {up_in_model, kFixedGravityStddevRad});
  std::vector<double> residuals_m;
  for (const PointCorrespondence& correspondence : correspondences) {
    if (!std::isnan(correspondence.point_in_world.z()))
      residuals_m.push_back(ComputeResidual(world_from_model, correspondence).z());
  }
  if (!residuals_m.empty())
    world_from_model.translation.z() -= ComputeMedian(std::move(residuals_m));
  return world_from_model;
}

void TransformModel(const Sim3& world_from_model, SparseModel& model) {
  for (auto& [point_id, point] : model.points) point.position = world_from_model * point.position;
  const auto transform_pose = [&](Pose& pose) {
    pose = Pose{world_from_model.rotation * pose.rotation.conjugate(),
                world_from_model * pose.Center()}
               .Inverse();
  };
  for (auto& [image_id, image] : model.images) {
    transform_pose(image.cam_from_world);
    if (image.shutter_motion) image.shutter_motion->translation *= world_from_model.scale;
  }
  for (auto& [rig_id, rig] : model.rigs) {
    for (RigSensor& sensor : rig.sensors) {
      if (sensor.sensor_from_rig) sensor.sensor_from_rig->translation *= world_from_model.scale;
    }
  }
  for (auto& [frame_id, frame] : model.frames) transform_pose(frame.rig_from_world);
}

}  // namespace relievo

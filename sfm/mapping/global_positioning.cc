#include "sfm/mapping/global_positioning.h"

#include <ceres/loss_function.h>
#include <ceres/sized_cost_function.h>

#include <algorithm>
#include <vector>

#include "sfm/mapping/rig.h"
#include "sfm/mapping/schur_problem.h"

namespace relievo {
namespace {

// The distance or, while `is_angular` is true, the angular error between a point and a viewing
// ray. The parameter blocks are the camera center and the point.
class PointToRayCost final : public ceres::SizedCostFunction<3, 3, 3> {
 public:
  PointToRayCost(const Eigen::Vector3d& direction, const bool& is_angular)
      : direction_(direction), is_angular_(is_angular) {}

  bool Evaluate(const double* const* blocks, double* residuals, double** jacobians) const override {
    const Eigen::Vector3d offset = Eigen::Vector3d(blocks[1]) - Eigen::Vector3d(blocks[0]);
    Eigen::Matrix3d point_jacobian = Eigen::Matrix3d::Identity();
    if (is_angular_) {
      const Eigen::Vector3d unit_offset = offset.normalized();
      Eigen::Vector3d::Map(residuals) = unit_offset - direction_;
      point_jacobian =
          (point_jacobian - unit_offset * unit_offset.transpose()) / (offset.norm() + 1e-12);
    } else {
      // The minimum depth of 1 excludes the trivial solution in which all positions coincide.
      const double depth = offset.dot(direction_);
      Eigen::Vector3d::Map(residuals) = offset - std::max(depth, 1.0) * direction_;
      if (depth > 1) point_jacobian -= direction_ * direction_.transpose();
    }
    for (int block = 0; jacobians != nullptr && block < 2; ++block) {
      if (jacobians[block] != nullptr)
        JacobianMap<3, 3>{jacobians[block]} = (2 * block - 1) * point_jacobian;
    }
    return true;
  }

 private:
  Eigen::Vector3d direction_;
  const bool& is_angular_;
};

// Ties the centers of each frame's images to each other, up to the common factor `scale`.
void AddRigBaselines(const Reconstruction& reconstruction, std::span<Eigen::Vector3d> centers,
                     double& scale, ceres::Problem& problem) {
  static constexpr double kWeight = 3;
  for (const RelativePoseEdge& edge :
       CreateRigEdges(reconstruction, reconstruction.GetRegisteredMask())) {
    const Eigen::Vector3d baseline = reconstruction.poses[edge.image_index1]->rotation.conjugate() *
                                     edge.cam2_from_cam1.Center();
    AddAutoDiffResidual<3, 3, 3, 1>(
        problem, nullptr,
        [baseline]<typename T>(const T* center1, const T* center2, const T* factor, T* residuals) {
          Eigen::Vector3<T>::Map(residuals) =
              kWeight * (Eigen::Vector3<T>(center2) - Eigen::Vector3<T>(center1) -
                         baseline.cast<T>() * *factor);
          return true;
        },
        centers[edge.image_index1].data(), centers[edge.image_index2].data(), &scale);
  }
}

}  // namespace

std::expected<void, std::string> RunGlobalPositioning(std::span<Track> tracks,
                                                      Reconstruction& reconstruction) {
  // The distance objective is convex (Ozyesil and Singer 2015) and needs no initialization. It
  // initializes the angular objective of GLOMAP (Pan et al. 2024), which downweights distant points
  // and outliers.
  bool is_angular = false;
  ceres::LossFunctionWrapper loss(new ceres::SoftLOneLoss(0.02), ceres::TAKE_OWNERSHIP);
  std::vector<Eigen::Vector3d> centers(reconstruction.image_count(), Eigen::Vector3d::Zero());
  ceres::Problem problem(MakeSchurProblemOptions());
  for (Track& track : tracks) {
    for (const Observation observation : track.observations) {
      const Eigen::Vector3d direction =
          reconstruction.poses[observation.image_index]->rotation.conjugate() *
          reconstruction.GetRay(observation);
      problem.AddResidualBlock(new PointToRayCost(direction, is_angular), &loss,
                               centers[observation.image_index].data(), track.position.data());
    }
  }
  double rig_factor = 1;
  AddRigBaselines(reconstruction, centers, rig_factor, problem);
  const auto solve_problem = [&] {
    return SolveSchurProblem({.registered_image_count = reconstruction.CountRegisteredImages(),
                              .max_iteration_count = 40},
                             tracks, std::as_bytes(std::span(centers)), problem);
  };
  if (const ceres::Solver::Summary summary = solve_problem(); !summary.IsSolutionUsable())
    return std::unexpected(summary.message);
  is_angular = true;
  loss.Reset(new ceres::CauchyLoss(0.02), ceres::TAKE_OWNERSHIP);
  if (const ceres::Solver::Summary summary = solve_problem(); !summary.IsSolutionUsable())
    return std::unexpected(summary.message);
  for (int image_index = 0; image_index < reconstruction.image_count(); ++image_index) {
    std::optional<Pose>& pose = reconstruction.poses[image_index];
    if (pose) pose->translation = -(pose->rotation * centers[image_index]);
  }
  // Baselines too short to be measured may give any sign.
  ScaleRigs(std::abs(rig_factor), reconstruction);
  return {};
}

}  // namespace relievo

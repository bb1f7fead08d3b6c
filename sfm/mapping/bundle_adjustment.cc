#include "sfm/mapping/bundle_adjustment.h"

#include <ceres/loss_function.h>
#include <ceres/manifold.h>
#include <ceres/normal_prior.h>

#include <ranges>
#include <vector>

#include "sfm/mapping/reprojection_cost.h"
#include "sfm/mapping/rig.h"
#include "sfm/mapping/rig_residuals.h"
#include "sfm/mapping/schur_problem.h"
#include "sfm/priors/prior_residuals.h"

namespace relievo {
namespace {

class BundleProblem {
 public:
  BundleProblem(const BundleAdjustmentOptions& options, std::span<Track> tracks,
                Reconstruction& reconstruction, Priors* priors)
      : options_(options),
        tracks_(tracks),
        reconstruction_(reconstruction),
        keypoint_loss_(new ceres::CauchyLoss(options.loss_scale_px), GetPixelWeight(),
                       ceres::TAKE_OWNERSHIP),
        marker_loss_(new ceres::HuberLoss(4 * options.loss_scale_px),
                     kMarkerWeight * GetPixelWeight(), ceres::TAKE_OWNERSHIP),
        poses_(reconstruction.image_count() + reconstruction.sensors_from_rig.size() +
               GroupImagesByFrame(reconstruction).size()),
        image_poses_(std::span(poses_).first(reconstruction.image_count())),
        sensor_poses_(
            std::span(poses_).subspan(image_poses_.size(), reconstruction.sensors_from_rig.size())),
        problem_(MakeSchurProblemOptions()) {
    for (int i = 0; i < reconstruction.image_count(); ++i) {
      image_poses_[i] = PoseParameters(reconstruction.poses[i].value_or(Pose()));
      image_poses_[i].variation = reconstruction.cameras.images[i].variation;
    }
    for (Track& track : tracks) AddTrack(track, keypoint_loss_);
    if (priors != nullptr) {
      for (MarkerPrior& marker : priors->markers) AddTrack(marker.track, marker_loss_);
      AddPriorResiduals(image_poses_, *priors, problem_);
    }
    AddRigResiduals(reconstruction, tracks,
                    {image_poses_, sensor_poses_,
                     std::span(poses_).subspan(image_poses_.size() + sensor_poses_.size()),
                     &reconstruction.rig_scale},
                    problem_);
    if (priors == nullptr) FixScaleForVelocities();
    AddCalibrationPriors();
    for (int i = 0; i < reconstruction.image_count(); ++i) AddImagePriors(i);
  }

  std::expected<void, std::string> Solve() {
    for (const auto& [block, indices] : constant_parameters_) {
      const int size = problem_.ParameterBlockSize(block);
      if (std::ssize(indices) == size) {
        problem_.SetParameterBlockConstant(block);
      } else if (!indices.empty()) {
        problem_.SetManifold(block, new ceres::SubsetManifold(size, indices));
      }
    }
    const ceres::Solver::Summary summary =
        SolveSchurProblem({.registered_image_count = reconstruction_.CountRegisteredImages(),
                           .max_iteration_count = options_.max_iteration_count,
                           .is_high_precision = options_.is_high_precision},
                          tracks_, std::as_bytes(std::span(poses_)), problem_);
    if (!summary.IsSolutionUsable()) return std::unexpected(summary.message);
    for (int i = 0; i < reconstruction_.image_count(); ++i) {
      if (reconstruction_.poses[i]) reconstruction_.poses[i] = image_poses_[i].ToPose();
      reconstruction_.cameras.images[i].variation = image_poses_[i].variation;
    }
    for (const auto& [sensor, pose] :
         std::views::zip(sensor_poses_, reconstruction_.sensors_from_rig)) {
      if (problem_.HasParameterBlock(sensor.block.data())) pose = sensor.ToPose();
    }
    reconstruction_.UpdateRays();
    return {};
  }

  std::optional<LinearizedBundle> Linearize() {
    return ComputeReducedSystem(tracks_, constant_parameters_, problem_)
        .transform([&](ReducedSystem system) {
          LinearizedBundle bundle{std::move(system)};
          const auto get_column = [&](const double* block) {
            const auto entry = bundle.system.columns.find(block);
            return entry == bundle.system.columns.end() ? -1 : entry->second;
          };
          for (const PoseParameters& pose : image_poses_) {
            bundle.pose_columns.push_back(get_column(pose.block.data()));
            bundle.variation_columns.push_back(get_column(pose.variation.data()));
          }
          for (const Calibration& calibration : reconstruction_.cameras.calibrations)
            bundle.calibration_columns.push_back(get_column(calibration.parameters.data()));
          return bundle;
        });
  }

 private:
  static constexpr double kMarkerWeight = 4;  // Marker observations are verified manually.

  double GetPixelWeight() const { return std::pow(reconstruction_.pixel_stddev_px, -2); }

  void AddTrack(Track& track, ceres::LossFunction& loss) {
    for (const Observation observation : track.observations) {
      PoseParameters& pose = image_poses_[observation.image_index];
      const ImageCamera& camera = reconstruction_.cameras.images[observation.image_index];
      Calibration& calibration = reconstruction_.cameras.calibrations[camera.calibration_index];
      const bool has_variation = options_.frees_all_variations || camera.HasVariation();
      std::array blocks = {pose.block.data(), calibration.parameters.data(), track.position.data(),
                           pose.variation.data()};
      problem_.AddResidualBlock(
          new ReprojectionCost(pose, reconstruction_, observation, has_variation), &loss,
          blocks.data(), has_variation ? 4 : 3);
    }
  }

  // A standard deviation of 0 adds no prior.
  template <size_t kSize>
  void AddNormalPrior(std::array<double, kSize>& block, const std::array<double, kSize>& mean,
                      const std::array<double, kSize>& stddevs) {
    const auto stddev_array = Eigen::ArrayXd::Map(stddevs.data(), kSize);
    const Eigen::VectorXd weights = (stddev_array > 0).select(stddev_array.inverse(), 0);
    problem_.AddResidualBlock(
        new ceres::NormalPrior(weights.asDiagonal(), Eigen::VectorXd::Map(mean.data(), kSize)),
        nullptr, block.data());
  }

  // The priors hold the parameters that degenerate configurations, such as a single strip over flat
  // ground, leave unconstrained.
  void AddCalibrationPriors() {
    CameraSet& cameras = reconstruction_.cameras;
    std::vector<int> image_counts(cameras.calibrations.size());
    for (int i = 0; i < reconstruction_.image_count(); ++i)
      image_counts[cameras.images[i].calibration_index] += reconstruction_.poses[i] ? 1 : 0;
    for (const auto& [calibration, image_count] :
         std::views::zip(cameras.calibrations, image_counts)) {
      if (!problem_.HasParameterBlock(calibration.parameters.data())) continue;
      Calibration::Parameters stddevs = calibration.GetPriorStddevs();
      std::vector<int> constant_indices =
          calibration.GetConstantIndices(options_.refine_all_intrinsics, image_count);
      if (options_.frees_all_variations) {
        stddevs[Calibration::kReadoutTime] = 0;
        std::erase(constant_indices, Calibration::kReadoutTime);
      }
      AddNormalPrior(calibration.parameters, calibration.GetPriorMean(), stddevs);
      constant_parameters_.push_back({calibration.parameters.data(), std::move(constant_indices)});
    }
  }

  // The velocities are constant, so a free scale of the model would absorb the readout time. Fixes
  // one pose, and one coordinate of the camera farthest from it.
  void FixScaleForVelocities() {
    std::vector<double*> blocks;
    for (const auto& [pose, camera] :
         std::views::zip(image_poses_, reconstruction_.cameras.images)) {
      if (!camera.velocity.isZero(0) && problem_.HasParameterBlock(pose.block.data()))
        blocks.push_back(pose.block.data());
    }
    if (blocks.size() < 2) return;
    const auto get_offset = [&](const double* block) -> Eigen::Vector3d {
      return Eigen::Vector3d(block + 3) - Eigen::Vector3d(blocks[0] + 3);
    };
    double* farthest_block =
        std::ranges::max(blocks | std::views::drop(1), {},
                         [&](const double* block) { return get_offset(block).norm(); });
    int axis = 0;
    get_offset(farthest_block).cwiseAbs().maxCoeff(&axis);
    constant_parameters_.push_back({blocks[0], {0, 1, 2, 3, 4, 5}});
    constant_parameters_.push_back({farthest_block, {3 + axis}});
  }

  void AddImagePriors(int image_index) {
    PoseParameters& pose = image_poses_[image_index];
    if (options_.has_constant_centers && problem_.HasParameterBlock(pose.block.data()))
      constant_parameters_.push_back({pose.block.data(), {3, 4, 5}});
    if (options_.frees_all_variations || !problem_.HasParameterBlock(pose.variation.data())) return;
    const ImageVariation::Parameters& stddevs =
        reconstruction_.cameras.images[image_index].variation_stddevs;
    AddNormalPrior(pose.variation, {}, stddevs);
    ConstantParameters& constants = constant_parameters_.emplace_back(pose.variation.data());
    for (int index = 0; index < ImageVariation::kParameterCount; ++index) {
      if (stddevs[index] == 0) constants.indices.push_back(index);
    }
  }

  const BundleAdjustmentOptions& options_;
  std::span<Track> tracks_;
  Reconstruction& reconstruction_;
  ceres::ScaledLoss keypoint_loss_, marker_loss_;
  std::vector<PoseParameters> poses_;  // Of the images, then the rig sensors, then the rig frames.
  std::span<PoseParameters> image_poses_, sensor_poses_;
  std::vector<ConstantParameters> constant_parameters_;
  ceres::Problem problem_;
};

}  // namespace

std::expected<void, std::string> RunBundleAdjustment(const BundleAdjustmentOptions& options,
                                                     std::span<Track> tracks,
                                                     Reconstruction& reconstruction,
                                                     Priors* priors) {
  return BundleProblem(options, tracks, reconstruction, priors).Solve();
}

std::optional<LinearizedBundle> LinearizeBundle(const BundleAdjustmentOptions& options,
                                                std::span<Track> tracks,
                                                Reconstruction& reconstruction, Priors* priors) {
  return BundleProblem(options, tracks, reconstruction, priors).Linearize();
}

}  // namespace relievo

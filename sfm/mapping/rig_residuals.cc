#include "sfm/mapping/rig_residuals.h"

#include <ranges>

#include "relievo/core/statistics.h"
#include "sfm/mapping/rig.h"
#include "sfm/mapping/schur_problem.h"

namespace relievo {
namespace {

double ComputeMedianPointDistance(const Reconstruction& reconstruction,
                                  std::span<const Track> tracks) {
  std::vector<double> distances;
  for (const Track& track : tracks)
    distances.push_back(
        (*reconstruction.poses[track.observations[0].image_index] * track.position).norm());
  return ComputeMedian(std::move(distances));
}

// Returns the small angle-axis vector of `rotation`.
template <typename T>
Eigen::Vector3<T> ToSmallAngleAxis(const Eigen::Quaternion<T>& rotation) {
  return rotation.vec() * (T(2) * rotation.w());
}

void AddSensorTie(PoseParameters& image, PoseParameters& sensor, PoseParameters& frame,
                  double scene_distance, ceres::Problem& problem) {
  static constexpr double kStddevRad = 2e-5;
  AddAutoDiffResidual<6, 6, 6, 6>(
      problem, nullptr,
      [&, scene_distance]<typename T>(const T* image_block, const T* sensor_block,
                                      const T* frame_block, T* residuals) {
        using Vector3 = Eigen::Vector3<T>;
        const Eigen::Quaternion<T> world_from_rig = frame.ComputeRotation(frame_block).conjugate();
        Vector3::Map(residuals) =
            ToSmallAngleAxis(image.ComputeRotation(image_block) * world_from_rig *
                             sensor.ComputeRotation(sensor_block).conjugate()) /
            kStddevRad;
        Vector3::Map(residuals + 3) = (Vector3(image_block + 3) - Vector3(frame_block + 3) -
                                       world_from_rig * Vector3(sensor_block + 3)) /
                                      (kStddevRad * scene_distance);
        return true;
      },
      image.block.data(), sensor.block.data(), frame.block.data());
}

// A configured pose decides what the motion leaves unobservable, such as the baseline between
// sensors without overlap on a straight path.
void AddSensorPrior(const Pose& prior, PoseParameters& sensor, double* rig_scale,
                    double scene_distance, ceres::Problem& problem) {
  static constexpr double kRotationStddevRad = 0.005;
  const double center_stddev = 0.01 * prior.translation.norm() * *rig_scale + 3e-4 * scene_distance;
  AddAutoDiffResidual<6, 6, 1>(
      problem, nullptr,
      [&, center_stddev]<typename T>(const T* sensor_block, const T* scale, T* residuals) {
        using Vector3 = Eigen::Vector3<T>;
        Vector3::Map(residuals) = ToSmallAngleAxis(sensor.ComputeRotation(sensor_block) *
                                                   prior.rotation.conjugate().cast<T>()) /
                                  kRotationStddevRad;
        Vector3::Map(residuals + 3) =
            (Vector3(sensor_block + 3) - prior.Center().cast<T>() * *scale) / center_stddev;
        return true;
      },
      sensor.block.data(), rig_scale);
}

}  // namespace

void AddRigResiduals(const Reconstruction& reconstruction, std::span<const Track> tracks,
                     const RigParameters& parameters, ceres::Problem& problem) {
  if (parameters.frames.empty() || tracks.empty()) return;
  const ViewGraph& view_graph = *reconstruction.view_graph;
  const double scene_distance = ComputeMedianPointDistance(reconstruction, tracks);
  for (auto [sensor, pose] : std::views::zip(parameters.sensors, reconstruction.sensors_from_rig))
    sensor = PoseParameters(pose.value_or(Pose()));
  const std::vector<std::vector<int>> frames = GroupImagesByFrame(reconstruction);
  for (const auto& [frame, image_indices] : std::views::zip(parameters.frames, frames)) {
    frame = PoseParameters(EstimateRigPose(reconstruction, image_indices).value_or(Pose()));
    const auto is_observed = [&](int i) {
      return problem.HasParameterBlock(parameters.images[i].block.data());
    };
    if (std::ranges::none_of(image_indices, is_observed)) continue;
    for (const int i : image_indices) {
      if (reconstruction.poses[i]) {
        AddSensorTie(parameters.images[i],
                     parameters.sensors[view_graph.images[i].rig_slot->sensor_index], frame,
                     scene_distance, problem);
      }
    }
  }
  for (const auto& [sensor, prior] : std::views::zip(parameters.sensors, view_graph.rig_sensors)) {
    if (prior.sensor_from_rig && problem.HasParameterBlock(sensor.block.data()))
      AddSensorPrior(*prior.sensor_from_rig, sensor, parameters.rig_scale, scene_distance, problem);
  }
}

}  // namespace relievo

#include "sfm/mapping/reconstruction.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include "relievo/core/parallel.h"

namespace relievo {

Reconstruction::Reconstruction(const ViewGraph& graph, CameraSet initial_cameras,
                               const std::vector<bool>& is_selected)
    : view_graph(&graph),
      cameras(std::move(initial_cameras)),
      poses(graph.images.size()),
      rays_(poses.size()),
      focal_lengths_px_(poses.size()),
      shutter_motions_(poses.size()) {
  for (int image_index = 0; image_index < image_count(); ++image_index) {
    if (is_selected[image_index])
      rays_[image_index].resize(graph.images[image_index].keypoints.size());
  }
  for (const RigSensorPrior& sensor : graph.rig_sensors)
    sensors_from_rig.push_back(sensor.sensor_from_rig);
  UpdateRays();
}

int Reconstruction::CountRegisteredImages() const {
  return static_cast<int>(
      std::ranges::count_if(poses, [](const auto& pose) { return pose.has_value(); }));
}

std::vector<bool> Reconstruction::GetRegisteredMask() const {
  return {std::from_range, poses | std::views::transform(&std::optional<Pose>::has_value)};
}

CameraIntrinsics Reconstruction::GetImageIntrinsics(int image_index) const {
  return GetCalibration(image_index)
      .GetIntrinsics(view_graph->images[image_index], cameras.images[image_index].variation);
}

Pose Reconstruction::GetObservationPose(Observation observation) const {
  const Pose& cam_from_world = *poses[observation.image_index];
  const std::optional<ShutterMotion>& motion = shutter_motions_[observation.image_index];
  if (!motion) return cam_from_world;
  const double fraction =
      GetReadoutFraction(view_graph->images[observation.image_index], GetKeypoint(observation));
  const Eigen::Vector3d half_angle = -fraction / 2 * motion->rotation_rad;
  return Pose{Eigen::Quaterniond(1, half_angle.x(), half_angle.y(), half_angle.z()).normalized(),
              -fraction * motion->translation} *
         cam_from_world;
}

double Reconstruction::ComputeReprojectionError(Observation observation,
                                                const Eigen::Vector3d& position) const {
  const Eigen::Vector3d point_in_cam = GetObservationPose(observation) * position;
  const Eigen::Vector3d ray = GetRay(observation);
  const double error =
      GetCalibration(observation.image_index).projection == Projection::kPerspective
          ? (point_in_cam.hnormalized() - ray.hnormalized()).norm()
          : (point_in_cam.normalized() - ray).norm();
  return point_in_cam.dot(ray) > 0 && error >= 0 ? error * GetFocalLength(observation.image_index)
                                                 : INFINITY;
}

void Reconstruction::UpdateRays() {
  ParallelFor(image_count(), [&](int image_index) {
    const CameraIntrinsics intrinsics = GetImageIntrinsics(image_index);
    focal_lengths_px_[image_index] = intrinsics.focal_length_px.x();
    const ImageCamera& camera = cameras.images[image_index];
    const double readout_time_s = GetCalibration(image_index).parameters[Calibration::kReadoutTime];
    const ShutterMotion motion{
        readout_time_s, Eigen::Vector3d(&camera.variation[ImageVariation::kShutterRotationX]),
        readout_time_s * camera.velocity};
    shutter_motions_[image_index] =
        motion == ShutterMotion() ? std::nullopt : std::optional(motion);
    const std::vector<FeatureKeypoint>& keypoints = view_graph->images[image_index].keypoints;
    if (rays_[image_index].empty()) return;
    std::ranges::transform(keypoints, rays_[image_index].begin(),
                           [&](const FeatureKeypoint& keypoint) -> Eigen::Vector3f {
                             return ComputeBearing(intrinsics, {keypoint.x, keypoint.y})
                                 .value_or(Eigen::Vector3d::Constant(NAN))
                                 .cast<float>();
                           });
  });
}

}  // namespace relievo

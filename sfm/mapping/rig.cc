#include "sfm/mapping/rig.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "relievo/core/statistics.h"

namespace relievo {
namespace {

// Returns the medoid rotation and the median translation of `poses`, which must not be empty.
Pose ComputeMedianPose(std::span<const Pose> poses) {
  constexpr size_t kMaxCandidateCount = 50;
  const auto sum_distances = [&](const Pose& candidate) {
    double sum = 0;
    for (const Pose& pose : poses) sum += candidate.rotation.angularDistance(pose.rotation);
    return sum;
  };
  const Eigen::Quaterniond rotation =
      std::ranges::min(poses | std::views::stride(1 + poses.size() / kMaxCandidateCount), {},
                       sum_distances)
          .rotation;
  Eigen::Vector3d center;
  for (int axis = 0; axis < 3; ++axis) {
    std::vector<double> coordinates;
    for (const Pose& pose : poses) coordinates.push_back(pose.Center()[axis]);
    center[axis] = ComputeMedian(std::move(coordinates));
  }
  return {rotation, -(rotation * center)};
}

}  // namespace

std::optional<Pose> GetSensorFromRig(const Reconstruction& reconstruction, int image_index) {
  return reconstruction.view_graph->images[image_index].rig_slot.and_then(
      [&](RigSlot slot) { return reconstruction.sensors_from_rig[slot.sensor_index]; });
}

std::vector<std::vector<int>> GroupImagesByFrame(const Reconstruction& reconstruction) {
  std::map<int, std::vector<int>> frames;
  for (int i = 0; i < reconstruction.image_count(); ++i) {
    if (GetSensorFromRig(reconstruction, i))
      frames[reconstruction.view_graph->images[i].rig_slot->frame_index].push_back(i);
  }
  return {std::from_range, frames | std::views::values};
}

std::optional<Pose> EstimateRigPose(const Reconstruction& reconstruction,
                                    std::span<const int> frame) {
  std::vector<Pose> rig_poses;
  for (const int image_index : frame) {
    if (const std::optional<Pose>& cam_from_world = reconstruction.poses[image_index])
      rig_poses.push_back(GetSensorFromRig(reconstruction, image_index)->Inverse() *
                          *cam_from_world);
  }
  return rig_poses.empty() ? std::nullopt : std::optional(ComputeMedianPose(rig_poses));
}

std::vector<RelativePoseEdge> CreateRigEdges(const Reconstruction& reconstruction,
                                             const std::vector<bool>& is_selected) {
  std::vector<RelativePoseEdge> edges;
  for (std::vector<int>& frame : GroupImagesByFrame(reconstruction)) {
    std::erase_if(frame, [&](int image_index) { return !is_selected[image_index]; });
    for (const int image_index : frame | std::views::drop(1)) {
      edges.push_back({.image_index1 = frame[0],
                       .image_index2 = image_index,
                       .cam2_from_cam1 = *GetSensorFromRig(reconstruction, image_index) *
                                         GetSensorFromRig(reconstruction, frame[0])->Inverse(),
                       .is_pure_rotation = true,
                       .is_from_rig = true});
    }
  }
  return edges;
}

bool EstimateSensorPoses(Reconstruction& reconstruction) {
  const std::vector<ViewGraphImage>& images = reconstruction.view_graph->images;
  std::map<int, std::optional<Pose>> rig_poses;  // By frame index.
  for (const std::vector<int>& frame : GroupImagesByFrame(reconstruction))
    rig_poses[images[frame[0]].rig_slot->frame_index] = EstimateRigPose(reconstruction, frame);
  std::map<int, std::vector<Pose>> estimates;  // By sensor index.
  for (int i = 0; i < reconstruction.image_count(); ++i) {
    if (!images[i].rig_slot || !reconstruction.poses[i] || GetSensorFromRig(reconstruction, i))
      continue;
    if (const std::optional<Pose>& rig_from_world = rig_poses[images[i].rig_slot->frame_index])
      estimates[images[i].rig_slot->sensor_index].push_back(*reconstruction.poses[i] *
                                                            rig_from_world->Inverse());
  }
  for (const auto& [sensor_index, poses] : estimates)
    reconstruction.sensors_from_rig[sensor_index] = ComputeMedianPose(poses);
  return !estimates.empty();
}

bool HasMetricBaseline(const Reconstruction& reconstruction) {
  const ViewGraph& view_graph = *reconstruction.view_graph;
  const auto get_prior = [&](int image_index) {
    return view_graph.rig_sensors[view_graph.images[image_index].rig_slot->sensor_index]
        .sensor_from_rig;
  };
  return reconstruction.rig_scale > 0 &&
         std::ranges::any_of(CreateRigEdges(reconstruction, reconstruction.GetRegisteredMask()),
                             [&](const RelativePoseEdge& edge) {
                               const std::optional<Pose> first = get_prior(edge.image_index1),
                                                         second = get_prior(edge.image_index2);
                               return first && second &&
                                      !(first->Center() - second->Center()).isZero();
                             });
}

void FitRigScale(Reconstruction& reconstruction) {
  std::vector<double> factors;
  for (const RelativePoseEdge& edge :
       CreateRigEdges(reconstruction, reconstruction.GetRegisteredMask())) {
    if (const double baseline = edge.cam2_from_cam1.translation.norm(); baseline > 0) {
      factors.push_back((reconstruction.poses[edge.image_index1]->Center() -
                         reconstruction.poses[edge.image_index2]->Center())
                            .norm() /
                        baseline);
    }
  }
  if (!factors.empty()) ScaleRigs(ComputeMedian(std::move(factors)), reconstruction);
}

void ScaleRigs(double factor, Reconstruction& reconstruction) {
  reconstruction.rig_scale *= factor;
  for (std::optional<Pose>& sensor_from_rig : reconstruction.sensors_from_rig) {
    if (sensor_from_rig) sensor_from_rig->translation *= factor;
  }
}

void ApplyRigPoses(const std::vector<bool>& is_selected, Reconstruction& reconstruction) {
  for (const std::vector<int>& frame : GroupImagesByFrame(reconstruction)) {
    const std::optional<Pose> rig_from_world = EstimateRigPose(reconstruction, frame);
    for (const int image_index : frame) {
      if (rig_from_world && is_selected[image_index])
        reconstruction.poses[image_index] =
            *GetSensorFromRig(reconstruction, image_index) * *rig_from_world;
    }
  }
}

}  // namespace relievo

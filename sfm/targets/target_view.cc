#include "sfm/targets/target_view.h"

#include <algorithm>
#include <functional>
#include <ranges>

#include "relievo/core/parallel.h"
#include "relievo/core/statistics.h"

namespace relievo {
namespace {

// Sets the neighbors and the distance range of `view` from a sample of its tie points.
void SummarizeTiePoints(const SparseModel& model, const std::map<uint32_t, int>& view_index_by_id,
                        TargetView& view) {
  constexpr size_t kSampleCount = 1000;
  constexpr double kDistanceMarginFactor = 1.5;
  const std::vector<Keypoint>& keypoints = model.images.at(view.image_id).keypoints;
  std::map<int, int> shared_counts;
  std::vector<double> distances;
  for (const Keypoint& keypoint :
       keypoints | std::views::stride(keypoints.size() / kSampleCount + 1)) {
    const auto point = model.points.find(keypoint.point_id);
    if (point == model.points.end()) continue;
    distances.push_back((point->second.position - view.center).norm());
    for (const TrackElement& element : point->second.track) {
      if (element.image_id != view.image_id) ++shared_counts[view_index_by_id.at(element.image_id)];
    }
  }
  if (distances.empty()) return;
  view.min_distance = ComputeQuantile(distances, 0.01) / kDistanceMarginFactor;
  view.max_distance = ComputeQuantile(distances, 0.99) * kDistanceMarginFactor;
  view.neighbor_indices.assign_range(shared_counts | std::views::keys);
  std::ranges::stable_sort(view.neighbor_indices, std::greater(),
                           [&](int index) { return shared_counts.at(index); });
}

void AddViewDetection(const TargetDetection& detection, int view_index, TargetView& view) {
  const std::optional<Eigen::Vector3d> bearing =
      ComputeBearing(view.field_of_view.intrinsics(), detection.pixel);
  if (!bearing) return;
  // To first order, the opposite readout fraction gives the inverse transform.
  const double fraction = 0.5 - detection.pixel.y() / view.field_of_view.size_px().y();
  const Eigen::Vector3d origin = view.shutter_motion.ToRowFrame({0, 0, 0}, fraction),
                        direction = view.shutter_motion.ToRowFrame(*bearing, fraction) - origin;
  const Pose world_from_cam = view.cam_from_world.Inverse();
  view.rays.push_back({{view_index, static_cast<int>(view.detections.size())},
                       world_from_cam * origin,
                       world_from_cam.rotation * direction.normalized()});
  view.detections.push_back(detection);
}

}  // namespace

std::optional<Eigen::Vector2d> TargetView::Project(const Eigen::Vector3d& point) const {
  const Eigen::Vector3d point_in_cam = cam_from_world * point;
  const double distance = point_in_cam.norm();
  if (!(distance > min_distance && distance < max_distance) ||
      !field_of_view.IsWithinMaxAngle(point_in_cam))
    return std::nullopt;
  const Eigen::Vector2d pixel = ProjectWithRollingShutter(
      field_of_view.intrinsics(), static_cast<int>(field_of_view.size_px().y()), shutter_motion,
      point_in_cam);
  return field_of_view.ContainsPixel(pixel) ? std::optional(pixel) : std::nullopt;
}

std::vector<TargetView> CreateTargetViews(
    const SparseModel& model,
    const std::map<uint32_t, std::vector<TargetDetection>>& detections_by_image_id) {
  // The features that determine the poses are extracted at a limited resolution.
  constexpr double kMinTolerancePx = 2.5, kToleranceFraction = 1.0 / 700;
  std::vector<TargetView> views;
  std::map<uint32_t, int> view_index_by_id;
  for (const auto& [image_id, image] : model.images) {
    const Camera& camera = model.cameras.at(image.camera_id);
    view_index_by_id[image_id] = static_cast<int>(views.size());
    views.push_back(
        {image_id, FieldOfView(camera), image.cam_from_world,
         image.shutter_motion.value_or(ShutterMotion()), image.cam_from_world.Center(),
         std::max(kMinTolerancePx, kToleranceFraction * std::max(camera.width, camera.height))});
  }
  ParallelFor(static_cast<int>(views.size()), [&](int index) {
    TargetView& view = views[index];
    SummarizeTiePoints(model, view_index_by_id, view);
    const auto entry = detections_by_image_id.find(view.image_id);
    if (entry == detections_by_image_id.end()) return;
    for (const TargetDetection& detection : entry->second) AddViewDetection(detection, index, view);
  });
  return views;
}

}  // namespace relievo

#include "tests/support/tie_points.h"

#include "relievo/core/field_of_view.h"
#include "relievo/synth/random.h"

namespace relievo {

void AddTiePoints(const SyntheticScene& scene, int points_per_image, SparseModel& model) {
  SeededRandom random(1);
  for (const auto& [image_id, image] : model.images) {
    const Camera& camera = model.cameras.at(image.camera_id);
    const Pose world_from_cam = image.cam_from_world.Inverse();
    for (int i = 0; i < points_per_image; ++i) {
      const auto bearing = ComputeBearing(
          GetIntrinsics(camera),
          {random.SampleUniform(0, camera.width), random.SampleUniform(0, camera.height)});
      if (!bearing) continue;
      const Eigen::Vector3d direction = world_from_cam.rotation * *bearing;
      if (const auto distance = scene.CastRay(world_from_cam.translation, direction))
        model.points[std::ssize(model.points)] = {world_from_cam * (*distance * *bearing).eval()};
    }
  }
  for (auto& [image_id, image] : model.images) {
    const Camera& camera = model.cameras.at(image.camera_id);
    const FieldOfView field_of_view(camera);
    const Eigen::Vector3d center = image.cam_from_world.Center();
    for (auto& [point_id, point] : model.points) {
      const Eigen::Vector3d point_in_cam = image.cam_from_world * point.position;
      if (!field_of_view.Contains(point_in_cam) ||
          scene.CastRay(center, point.position - center).value_or(0) < 0.999)
        continue;
      point.track.push_back({image_id, static_cast<uint32_t>(image.keypoints.size())});
      image.keypoints.push_back(
          {ProjectWithRollingShutter(field_of_view.intrinsics(), camera.height,
                                     image.shutter_motion.value_or(ShutterMotion()), point_in_cam),
           point_id});
    }
  }
}

}  // namespace relievo

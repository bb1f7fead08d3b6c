#include "tests/support/geometry.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "relievo/core/resample.h"

namespace relievo {

RenderedView RenderView(const SyntheticScene& scene, const Pose& cam_from_world, int width,
                        int height) {
  const PinholeCamera camera{width, height, 1.0 * width, 1.0 * width, width / 2.0, height / 2.0};
  Rendering rendering = scene.Render(
      {CameraModel::kSimplePinhole, width, height, {camera.fx, camera.cx, camera.cy}},
      cam_from_world, {.seed = static_cast<uint32_t>(1000 * cam_from_world.translation.norm())});
  return {{{camera, cam_from_world}, ToGray(rendering.color_image)}, std::move(rendering.depth)};
}

double EstimateDistanceToScene(const SyntheticScene& scene, const Eigen::Vector3d& point) {
  double min_distance = INFINITY;
  for (int i = 0; i < 27; ++i) {
    const Eigen::Vector3d direction = (Eigen::Array3i(i % 3, i / 3 % 3, i / 9) - 1).cast<double>();
    if (i == 13) continue;  // The zero vector.
    min_distance =
        std::min(min_distance, scene.CastRay(point, direction.normalized()).value_or(INFINITY));
  }
  return min_distance;
}

EdgeCounts CountEdges(const std::vector<Mesh::Face>& faces) {
  std::vector<std::pair<uint32_t, uint32_t>> half_edges;
  for (const Mesh::Face& face : faces) {
    for (int i = 0; i < 3; ++i) half_edges.emplace_back(face[i], face[(i + 1) % 3]);
  }
  std::ranges::sort(half_edges);
  EdgeCounts counts;
  for (size_t i = 0; i < half_edges.size(); ++i) {
    const std::pair opposite_edge(half_edges[i].second, half_edges[i].first);
    counts.duplicate_count += i > 0 && half_edges[i] == half_edges[i - 1] ? 1 : 0;
    counts.boundary_count += std::ranges::binary_search(half_edges, opposite_edge) ? 0 : 1;
  }
  return counts;
}

void SphereViewSource::AddView(const Eigen::Vector3d& camera_center, int size_px,
                               double focal_length_px) {
  const View view{
      {size_px, size_px, focal_length_px, focal_length_px, size_px / 2.0, size_px / 2.0},
      LookAt(camera_center, {0, 0, 0})};
  const Eigen::Vector3d sphere_center = view.cam_from_world.translation;  // In the camera frame.
  DepthMap depth_map{{size_px, size_px, 0}, {size_px, size_px, 0}, {size_px, size_px, {}}};
  for (int y = 0; y < size_px; ++y) {
    for (int x = 0; x < size_px; ++x) {
      const Eigen::Vector3d ray = view.camera.GetRay(x, y);
      const double chord_center_depth = ray.dot(sphere_center) / ray.squaredNorm();
      const double squared_half_chord =
          1 - (chord_center_depth * ray - sphere_center).squaredNorm();
      if (squared_half_chord < 0.05) continue;
      const double depth = chord_center_depth - std::sqrt(squared_half_chord) / ray.norm();
      const auto normal =
          (127 * (depth * ray - sphere_center)).array().round().cast<int8_t>().eval();
      depth_map.depth(x, y) = static_cast<float>(depth);
      depth_map.confidence(x, y) = 255;
      depth_map.normals(x, y) = {normal.x(), normal.y(), normal.z()};
    }
  }
  depth_map.view_count = {size_px, size_px, 1};
  depth_map.stddev = {size_px, size_px, 1};
  depth_map.is_redundant = {size_px, size_px, 0};
  views_.push_back(view);
  depth_maps.push_back(std::move(depth_map));
}

ColorImage SphereViewSource::ReadColorImage(int view_index) const {
  return {views_[view_index].camera.width, views_[view_index].camera.height, kColor};
}

}  // namespace relievo

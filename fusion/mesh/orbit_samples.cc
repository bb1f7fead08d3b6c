#include "fusion/mesh/orbit_samples.h"

#include <algorithm>
#include <cmath>

#include "relievo/core/parallel.h"
#include "relievo/core/statistics.h"

namespace relievo {
namespace {

double ComputeSampleStride(const PinholeCamera& camera) {
  return std::sqrt(1.0 * camera.width * camera.height) / kOrbitSampleGridSize;
}

std::vector<OrbitSample> SampleDepthMap(const View& view, int view_index, const DepthMap& depth_map,
                                        const ColorImage& colors, const CameraOrbit& orbit) {
  constexpr double kMaxCentralDistanceRadii = 0.7;
  const PinholeCamera& camera = view.camera;
  const double stride_px = ComputeSampleStride(camera);
  const Pose world_from_cam = view.cam_from_world.Inverse();
  const Eigen::Vector3d focus_in_cam = view.cam_from_world * orbit.focus;
  const Eigen::Vector2d focus_px = camera.Project(focus_in_cam);
  const int column_count = static_cast<int>(camera.width / stride_px);
  const int row_count = static_cast<int>(camera.height / stride_px);
  std::vector<OrbitSample> samples;
  for (int row = 0; row < row_count; ++row) {
    for (int column = 0; column < column_count; ++column) {
      const int x = (2 * column + 1) * camera.width / (2 * column_count);
      const int y = (2 * row + 1) * camera.height / (2 * row_count);
      const float depth = depth_map.depth(x, y);
      const Eigen::Vector3d point_in_cam = depth * camera.GetRay(x, y);
      const double distance_radii = (point_in_cam - focus_in_cam).norm() / orbit.radius;
      if (depth == 0 || distance_radii > 1) continue;
      const PackedNormal normal = depth_map.normals(x, y);
      samples.push_back(
          {.position = world_from_cam * point_in_cam,
           .normal = (world_from_cam.rotation * Eigen::Vector3d(normal.x, normal.y, normal.z) / 127)
                         .cast<float>(),
           .color = Eigen::Vector3f(colors(x, y).r, colors(x, y).g, colors(x, y).b),
           .view_index = view_index,
           .is_central =
               focus_in_cam.z() > 0 && distance_radii < kMaxCentralDistanceRadii &&
               (Eigen::Vector2d(x, y) - focus_px).norm() < kCentralSampleRadius * stride_px,
           .is_at_image_border =
               std::min({column, row, column_count - 1 - column, row_count - 1 - row}) == 0});
    }
  }
  return samples;
}

}  // namespace

OrbitSamples SampleOrbitInterior(const ViewSource& source, std::span<const int> view_indices,
                                 const CameraOrbit& orbit, size_t memory_budget_bytes) {
  constexpr size_t kBytesPerPixel = 16;
  OrbitSamples samples;
  std::vector<double> footprints, spacings;
  for (const int view_index : view_indices) {
    const PinholeCamera& camera = samples.views.emplace_back(source.GetViews()[view_index]).camera;
    footprints.push_back(orbit.radius / camera.fx);
    spacings.push_back(footprints.back() * ComputeSampleStride(camera));
  }
  samples.pixel_footprint = ComputeMedian(std::move(footprints));
  samples.spacing = ComputeMedian(std::move(spacings));
  std::vector<std::vector<OrbitSample>> view_samples(view_indices.size());
  ParallelForWithMemoryLimit(memory_budget_bytes, kBytesPerPixel * source.max_pixel_count(),
                             static_cast<int>(view_indices.size()), [&](int i) {
                               view_samples[i] = SampleDepthMap(
                                   samples.views[i], i, source.ReadDepthMap(view_indices[i]),
                                   source.ReadColorImage(view_indices[i]), orbit);
                             });
  for (const std::vector<OrbitSample>& points : view_samples) samples.points.append_range(points);
  return samples;
}

}  // namespace relievo

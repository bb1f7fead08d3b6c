#include "relievo/fusion/point_fusion.h"

#include <algorithm>
#include <bit>

namespace relievo {
namespace {

// Points much closer together than their standard deviation add no information.
bool IsSampledPixel(const DepthMap& depth_map, int x, int y) {
  constexpr float kSpacingPerStddev = 2;
  constexpr unsigned kMaxSpacingPx = 4;
  const float stddev_px = static_cast<float>(depth_map.stddev(x, y)) * kStddevUnit;
  const unsigned spacing_px = std::bit_floor(
      std::clamp(static_cast<unsigned>(kSpacingPerStddev * stddev_px), 1U, kMaxSpacingPx));
  return (static_cast<unsigned>(x | y) & (spacing_px - 1)) == 0;
}

}  // namespace

std::vector<CloudPoint> FuseViewPoints(const ViewSource& source, int view_index,
                                       const Eigen::Vector3d& origin) {
  const View& view = source.GetViews()[view_index];
  const DepthMap depth_map = source.ReadDepthMap(view_index);
  const ColorImage colors = source.ReadColorImage(view_index);
  const Eigen::Matrix3d world_from_cam =
      view.cam_from_world.rotation.conjugate().toRotationMatrix();
  const Eigen::Vector3d camera_center = view.cam_from_world.Center() - origin;
  const auto stddev_per_depth = static_cast<float>(kStddevUnit / view.camera.fx);
  std::vector<CloudPoint> points;
  for (int y = 0; y < depth_map.depth.height(); ++y) {
    for (int x = 0; x < depth_map.depth.width(); ++x) {
      if (depth_map.confidence(x, y) == 0 || depth_map.is_redundant(x, y) != 0 ||
          !IsSampledPixel(depth_map, x, y))
        continue;
      const PackedNormal normal = depth_map.normals(x, y);
      const Color color = colors(x, y);
      CloudPoint& point = points.emplace_back();
      Eigen::Vector3f::Map(point.position.data()) =
          (camera_center + world_from_cam * (depth_map.depth(x, y) * view.camera.GetRay(x, y)))
              .cast<float>();
      Eigen::Vector3f::Map(point.normal.data()) =
          (world_from_cam * Eigen::Vector3d(normal.x, normal.y, normal.z))
              .cast<float>()
              .normalized();
      point.color = {color.r, color.g, color.b};
      point.confidence = depth_map.confidence(x, y);
      point.stddev =
          static_cast<float>(depth_map.stddev(x, y)) * depth_map.depth(x, y) * stddev_per_depth;
      point.view_count = depth_map.view_count(x, y);
    }
  }
  return points;
}

}  // namespace relievo

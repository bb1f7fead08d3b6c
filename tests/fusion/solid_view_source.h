#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <utility>
#include <vector>

#include "relievo/core/view_source.h"
#include "relievo/synth/scene.h"

namespace relievo {

// The signed distance from a solid; negative inside.
using DistanceFunction = std::function<double(const Eigen::Vector3d&)>;

inline double ComputeBoxDistance(const Eigen::Vector3d& point, const Eigen::Vector3d& center,
                                 const Eigen::Vector3d& half_size) {
  const Eigen::Vector3d offset = (point - center).cwiseAbs() - half_size;
  return offset.cwiseMax(0).norm() + std::min(offset.maxCoeff(), 0.0);
}

// Exact depth maps of a solid, by sphere tracing. Rays that miss it have no depth, like the sky.
class SolidViewSource final : public ViewSource {
 public:
  explicit SolidViewSource(DistanceFunction compute_distance)
      : compute_distance_(std::move(compute_distance)) {}

  // Adds a square view whose focal length is `size_px`.
  void AddView(const Pose& cam_from_world, int size_px) {
    constexpr double kMaxRange = 60, kTolerance = 1e-3;
    const View& view = views_.emplace_back(
        PinholeCamera{size_px, size_px, 1.0 * size_px, 1.0 * size_px, size_px / 2.0, size_px / 2.0},
        cam_from_world);
    DepthMap& depth_map = depth_maps.emplace_back();
    depth_map.depth = {size_px, size_px, 0};
    depth_map.normals = {size_px, size_px, {}};
    depth_map.confidence = depth_map.view_count = {size_px, size_px, 0};
    depth_map.stddev = {size_px, size_px, 0};
    ColorImage& colors = color_images_.emplace_back(size_px, size_px, Color{});
    const Eigen::Vector3d center = cam_from_world.Center();
    for (int i = 0; i < size_px * size_px; ++i) {
      const Eigen::Vector3d ray = view.camera.GetRay(i % size_px, i / size_px).normalized();
      const Eigen::Vector3d direction = cam_from_world.rotation.conjugate() * ray;
      double range = 0;
      for (double step = 1; step > kTolerance && range < kMaxRange; range += step)
        step = compute_distance_(center + range * direction);
      if (range >= kMaxRange) continue;
      const Eigen::Vector3d point = center + range * direction;
      Eigen::Vector3d gradient;
      for (int axis = 0; axis < 3; ++axis) {
        gradient[axis] = compute_distance_(point + kTolerance * Eigen::Vector3d::Unit(axis)) -
                         compute_distance_(point);
      }
      const auto normal =
          (cam_from_world.rotation * (127 * gradient.normalized())).cast<int8_t>().eval();
      depth_map.depth[i] = static_cast<float>(range * ray.z());
      depth_map.normals[i] = {normal.x(), normal.y(), normal.z()};
      depth_map.confidence[i] = 255;
      colors[i] = get_color(point);
    }
  }

  // Adds views that face the origin from `radius` around the z axis, over `arc_rad`.
  void AddOrbit(double radius, double height, int view_count, int size_px,
                double arc_rad = 2 * std::numbers::pi) {
    for (int i = 0; i < view_count; ++i) {
      const double angle = arc_rad * (i - (view_count - 1) / 2.0) / view_count;
      AddView(LookAt({radius * std::sin(angle), -radius * std::cos(angle), height}, {0, 0, 0}),
              size_px);
    }
  }

  std::span<const View> GetViews() const override { return views_; }
  ColorImage ReadColorImage(int view_index) const override { return color_images_[view_index]; }
  DepthMap ReadDepthMap(int view_index) const override { return depth_maps[view_index]; }

  std::function<Color(const Eigen::Vector3d&)> get_color = [](const Eigen::Vector3d&) {
    return Color{200, 200, 200, 0};
  };
  std::vector<DepthMap> depth_maps;

 private:
  DistanceFunction compute_distance_;
  std::vector<View> views_;
  std::vector<ColorImage> color_images_;
};

}  // namespace relievo

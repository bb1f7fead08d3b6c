#include "relievo/mvs/depth_probe.h"

#include <algorithm>

#include "mvs/src/nearby_views.h"
#include "relievo/mvs/lazy_view.h"

namespace relievo {

std::vector<DepthProbe> PlanDepthProbes(std::span<const View> views,
                                        std::span<const TiePoint> tie_points) {
  // Enough for two source views. Even so few tie points select better than a probe, which cannot
  // tell which views see its points.
  constexpr size_t kMinTiePointCount = 8;
  constexpr int kMaxLongSidePx = 400;
  std::vector<size_t> tie_point_counts(views.size());
  for (const TiePoint& point : tie_points) {
    for (const int view_index : point.view_indices) ++tie_point_counts[view_index];
  }
  std::vector<DepthProbe> probes;
  for (int view_index = 0; view_index < std::ssize(views); ++view_index) {
    if (tie_point_counts[view_index] >= kMinTiePointCount) continue;
    int pyramid_level = 0;
    for (PinholeCamera camera = views[view_index].camera;
         std::max(camera.width, camera.height) > kMaxLongSidePx; camera = camera.Downsample2x()) {
      ++pyramid_level;
    }
    probes.push_back({view_index, SelectSourceViewsByPose(views, view_index), pyramid_level});
  }
  return probes;
}

DepthOptions MakeProbeDepthOptions() { return {.should_expand_patches = false}; }

std::vector<TiePoint> SampleTiePoints(std::span<const View> views, const DepthProbe& probe,
                                      const DepthMap& depth_map) {
  constexpr int kMinConfidence = 200;
  const View probe_view = DownsampleView(views[probe.view_index], probe.pyramid_level);
  const Image<float>& depth = depth_map.depth;
  const int spacing_px = std::max(1, std::max(depth.width(), depth.height()) / 48);
  const std::vector<int> nearby_indices = FindNearbyViews(views, probe_view, 64);
  const Pose world_from_cam = probe_view.cam_from_world.Inverse();
  std::vector<TiePoint> points;
  for (int y = spacing_px / 2; y < depth.height(); y += spacing_px) {
    for (int x = spacing_px / 2; x < depth.width(); x += spacing_px) {
      if (depth_map.confidence(x, y) < kMinConfidence) continue;
      TiePoint& point = points.emplace_back();
      point.position = world_from_cam * (depth(x, y) * probe_view.camera.GetRay(x, y)).eval();
      for (const int view_index : nearby_indices) {
        const View& view = views[view_index];
        if (view.camera.IsInFrustum(view.cam_from_world * point.position)) {
          point.view_indices.push_back(view_index);
        }
      }
    }
  }
  return points;
}

}  // namespace relievo

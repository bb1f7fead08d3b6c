#pragma once

#include <span>
#include <vector>

#include "relievo/core/surface.h"
#include "relievo/core/view_source.h"
#include "relievo/mvs/depth.h"
#include "relievo/synth/scene.h"

// Geometric test fixtures. The GPU test program links them, so they must not depend on `io`.

namespace relievo {

struct RenderedView {
  GrayView gray_view;
  Image<float> depth;  // Ground truth.
};

// Renders `scene` with a pinhole camera whose focal length equals `width`.
RenderedView RenderView(const SyntheticScene& scene, const Pose& cam_from_world, int width,
                        int height);

// Returns an upper bound on the distance from `point` to `scene`: the nearest hit of 26 rays.
double EstimateDistanceToScene(const SyntheticScene& scene, const Eigen::Vector3d& point);

struct EdgeCounts {
  int boundary_count = 0;   // Half-edges without an opposite half-edge.
  int duplicate_count = 0;  // Repeated half-edges: non-manifold or inconsistently oriented faces.
};
EdgeCounts CountEdges(const std::vector<Mesh::Face>& faces);

// Analytic depth maps of a uniformly colored unit sphere at the origin.
class SphereViewSource final : public ViewSource {
 public:
  static constexpr Color kColor{200, 100, 50, 0};

  // Adds a square view that faces the origin from `camera_center`.
  void AddView(const Eigen::Vector3d& camera_center, int size_px, double focal_length_px);

  std::span<const View> GetViews() const override { return views_; }
  ColorImage ReadColorImage(int view_index) const override;
  DepthMap ReadDepthMap(int view_index) const override { return depth_maps[view_index]; }

  std::vector<DepthMap> depth_maps;

 private:
  std::vector<View> views_;
};

}  // namespace relievo

#pragma once

#include <Eigen/Geometry>
#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "fusion/mesh/vertex_visibility.h"
#include "relievo/core/depth_map.h"
#include "relievo/core/surface.h"
#include "relievo/core/view.h"

namespace relievo {

// Accumulates vertex colors and visibility, one view at a time. A view observes a vertex if its
// depth map is consistent with it. Near, fronto-parallel views have the highest weight.
class VertexColorizer {
 public:
  // `mesh` is relative to `origin` and must outlive this object. `views` are those to be added.
  // The vertices before `first_vertex` may be skipped.
  VertexColorizer(const Mesh& mesh, const Eigen::Vector3d& origin, std::span<const View> views,
                  size_t first_vertex = 0);

  void AddView(const View& view, const DepthMap& depth_map, const ColorImage& colors);

  const VertexVisibility& visibility(uint32_t vertex) const { return visibilities_[vertex]; }

  // Returns the RGB color of each vertex. Unobserved vertices are filled from their neighbors.
  std::vector<std::array<uint8_t, 3>> FinalizeColors();

 private:
  // Frustum culling tests chunks of consecutive vertices, which are spatially coherent.
  static constexpr size_t kChunkSize = 1024;

  const Mesh& mesh_;
  Eigen::Vector3d origin_;
  Eigen::Vector3d mean_axis_ = Eigen::Vector3d::Zero();  // The unit mean of the optical axes.
  std::vector<Eigen::Vector3<int8_t>> normals_;          // Scaled by 127.
  std::vector<Eigen::AlignedBox3f> chunk_bounds_;
  std::vector<Eigen::Array4f> color_sums_;  // Red, green, blue, weight.
  std::vector<VertexVisibility> visibilities_;
};

}  // namespace relievo

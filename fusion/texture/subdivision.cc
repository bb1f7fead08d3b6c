#include "fusion/texture/subdivision.h"

#include <algorithm>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "relievo/core/cancellation.h"

namespace relievo {
namespace {

// Longest-edge bisection. The split criterion depends only on the edge, so both incident faces
// split it identically.
class EdgeBisector {
 public:
  EdgeBisector(const Mesh& base_mesh, std::vector<float> vertex_footprints, Mesh& output_mesh)
      : mesh_(output_mesh), max_edge_lengths_(std::move(vertex_footprints)) {
    constexpr float kMaxEdgeLengthPx = 24;
    mesh_.positions = base_mesh.positions;
    for (float& length : max_edge_lengths_) length *= kMaxEdgeLengthPx;
  }

  // Appends the subfaces of `face` to the output mesh.
  void SubdivideFace(const Mesh::Face& face) {
    int split_edge = -1;
    float split_edge_length = 0;
    for (int i = 0; i < 3; ++i) {
      const uint32_t a = face[i], b = face[(i + 1) % 3];
      const float length = (mesh_.GetVertex(a) - mesh_.GetVertex(b)).norm();
      if (length > split_edge_length && 2 * length > max_edge_lengths_[a] + max_edge_lengths_[b])
        std::tie(split_edge, split_edge_length) = std::pair(i, length);
    }
    if (split_edge < 0) return mesh_.faces.push_back(face);
    const uint32_t a = face[split_edge], b = face[(split_edge + 1) % 3],
                   c = face[(split_edge + 2) % 3];
    const uint32_t midpoint = GetOrAddMidpoint(a, b);
    SubdivideFace({a, midpoint, c});
    SubdivideFace({midpoint, b, c});
  }

 private:
  uint32_t GetOrAddMidpoint(uint32_t a, uint32_t b) {
    const auto [entry, is_new] = pending_midpoints_.try_emplace(
        uint64_t{std::min(a, b)} << 32 | std::max(a, b), max_edge_lengths_.size());
    const uint32_t midpoint = entry->second;
    if (!is_new) {
      pending_midpoints_.erase(entry);
      return midpoint;
    }
    const Eigen::Vector3f position = (mesh_.GetVertex(a) + mesh_.GetVertex(b)) / 2;
    mesh_.positions.push_back({position.x(), position.y(), position.z()});
    max_edge_lengths_.push_back((max_edge_lengths_[a] + max_edge_lengths_[b]) / 2);
    return midpoint;
  }

  Mesh& mesh_;
  std::vector<float> max_edge_lengths_;  // Indexed by vertex.
  // The midpoint vertex of each edge that only one of its two faces has split.
  std::unordered_map<uint64_t, uint32_t> pending_midpoints_;
};

}  // namespace

SubdividedMesh::SubdividedMesh(const Mesh& base_mesh, std::vector<float> vertex_footprints)
    : subface_offsets(1) {
  EdgeBisector bisector(base_mesh, std::move(vertex_footprints), mesh);
  for (const Mesh::Face& face : base_mesh.faces) {
    ThrowIfCancelled();
    bisector.SubdivideFace(face);
    subface_offsets.push_back(static_cast<uint32_t>(mesh.faces.size()));
  }
}

}  // namespace relievo

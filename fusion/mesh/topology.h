#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "relievo/core/surface.h"

namespace relievo {

// Vertex-to-corner adjacency of a mesh. Corner 3f + i is vertex i of face f, and also identifies
// the half-edge that starts at that vertex. Modifying the faces of the mesh invalidates the table.
class CornerTable {
 public:
  static constexpr uint32_t kInvalidIndex = ~0U;

  explicit CornerTable(const Mesh& mesh);

  // Returns the corners at `vertex`, one per incident face.
  std::span<const uint32_t> GetCorners(size_t vertex) const {
    return {corners_.data() + corner_offsets_[vertex],
            corners_.data() + corner_offsets_[vertex + 1]};
  }
  uint32_t GetNextVertex(uint32_t corner) const { return faces_[corner / 3][(corner + 1) % 3]; }
  uint32_t GetPreviousVertex(uint32_t corner) const { return faces_[corner / 3][(corner + 2) % 3]; }
  // Returns the first face that contains the half-edge from `start_vertex` to `end_vertex`.
  std::optional<uint32_t> FindHalfEdgeFace(uint32_t start_vertex, uint32_t end_vertex) const {
    for (const uint32_t corner : GetCorners(start_vertex)) {
      if (GetNextVertex(corner) == end_vertex) return corner / 3;
    }
    return std::nullopt;
  }
  // Returns, for each face, the adjacent face across each of its three edges, or -1 at a boundary.
  // The fourth element is always -1.
  std::vector<std::array<int, 4>> ComputeFaceAdjacency() const;
  // Returns, for each vertex, the corner of its outgoing boundary half-edge, or `kInvalidIndex`.
  std::vector<uint32_t> FindBoundaryCorners() const;

 private:
  const std::vector<Mesh::Face>& faces_;
  std::vector<uint32_t> corner_offsets_;
  std::vector<uint32_t> corners_;
};

// Returns area-weighted vertex normals, not normalized.
std::vector<Eigen::Vector3f> ComputeVertexNormals(const Mesh& mesh);

// Appends a vertex at `position` with the attributes of `attribute_vertex` and returns its index.
uint32_t AddVertex(const Eigen::Vector3f& position, uint32_t attribute_vertex, Mesh& mesh);

// Removes and returns the faces whose entry in `removal_mask` is nonzero.
std::vector<Mesh::Face> RemoveFaces(std::span<const uint8_t> removal_mask, Mesh& mesh);

// Removes and returns the faces that repeat a half-edge of an earlier face, and the pairs of faces
// with the same vertices and opposite orientation.
std::vector<Mesh::Face> RemoveNonManifoldFaces(Mesh& mesh);

// Duplicates each vertex that is shared by several triangle fans, so that each fan has its own.
void SplitNonManifoldVertices(Mesh& mesh);

void RemoveUnreferencedVertices(Mesh& mesh);

// Returns the faces at `face_indices` with the positions of their vertices. Sets
// `original_vertex_indices` to the index in `mesh` of each vertex of the result.
Mesh ExtractSubmesh(const Mesh& mesh, std::span<const uint32_t> face_indices,
                    std::vector<uint32_t>& original_vertex_indices);

}  // namespace relievo

#include "fusion/mesh/topology.h"

#include <meshoptimizer.h>

#include <algorithm>
#include <atomic>
#include <numeric>
#include <ranges>

#include "relievo/core/parallel.h"

namespace relievo {
namespace {

// Moves the `corners` of one vertex that are in the same triangle fan as `corners[0]` to the front,
// and returns their count.
size_t PartitionFirstFan(const CornerTable& corner_table, std::span<uint32_t> corners) {
  size_t fan_size = 1;
  for (size_t fan_index = 0; fan_index < fan_size; ++fan_index) {
    const uint32_t next_vertex = corner_table.GetNextVertex(corners[fan_index]);
    const uint32_t previous_vertex = corner_table.GetPreviousVertex(corners[fan_index]);
    for (size_t i = fan_size; i < corners.size(); ++i) {
      if (corner_table.GetPreviousVertex(corners[i]) == next_vertex ||
          corner_table.GetNextVertex(corners[i]) == previous_vertex)
        std::swap(corners[i], corners[fan_size++]);
    }
  }
  return fan_size;
}

template <typename T>
void CompactVertexAttribute(const std::vector<uint32_t>& vertex_remap, size_t vertex_count,
                            std::vector<T>& values) {
  if (values.empty()) return;
  for (size_t i = 0; i < values.size(); ++i) {
    if (vertex_remap[i] != CornerTable::kInvalidIndex) values[vertex_remap[i]] = values[i];
  }
  values.resize(vertex_count);
}

}  // namespace

CornerTable::CornerTable(const Mesh& mesh)
    : faces_(mesh.faces),
      corner_offsets_(mesh.positions.size() + 2),
      corners_(3 * mesh.faces.size()) {
  for (const Mesh::Face& face : faces_) {
    for (const uint32_t vertex : face) ++corner_offsets_[vertex + 2];
  }
  std::partial_sum(corner_offsets_.begin(), corner_offsets_.end(), corner_offsets_.begin());
  uint32_t corner = 0;
  for (const Mesh::Face& face : faces_) {
    for (const uint32_t vertex : face) corners_[corner_offsets_[vertex + 1]++] = corner++;
  }
  corner_offsets_.pop_back();
}

std::vector<std::array<int, 4>> CornerTable::ComputeFaceAdjacency() const {
  std::vector<std::array<int, 4>> adjacency(faces_.size(), {-1, -1, -1, -1});
  ParallelForBatched(faces_.size(), [&](size_t face) {
    for (int i = 0; i < 3; ++i) {
      if (const auto neighbor = FindHalfEdgeFace(faces_[face][(i + 1) % 3], faces_[face][i]))
        adjacency[face][i] = static_cast<int>(*neighbor);
    }
  });
  return adjacency;
}

std::vector<uint32_t> CornerTable::FindBoundaryCorners() const {
  std::vector<uint32_t> boundary_corners(corner_offsets_.size() - 1, kInvalidIndex);
  ParallelForBatched(boundary_corners.size(), [&](size_t vertex) {
    // At an interior vertex the outgoing and incoming half-edges connect to the same neighbors, so
    // their hashes cancel.
    uint64_t checksum = 0;
    for (const uint32_t corner : GetCorners(vertex)) {
      checksum += (uint64_t{GetNextVertex(corner)} << 32 | 1) * GetNextVertex(corner) -
                  (uint64_t{GetPreviousVertex(corner)} << 32 | 1) * GetPreviousVertex(corner);
    }
    if (checksum == 0) return;
    for (const uint32_t corner : GetCorners(vertex)) {
      if (!FindHalfEdgeFace(GetNextVertex(corner), vertex)) boundary_corners[vertex] = corner;
    }
  });
  return boundary_corners;
}

std::vector<Eigen::Vector3f> ComputeVertexNormals(const Mesh& mesh) {
  std::vector<Eigen::Vector3f> normals(mesh.positions.size(), Eigen::Vector3f::Zero());
  for (const Mesh::Face& face : mesh.faces) {
    const Eigen::Vector3f area_normal = mesh.ComputeAreaNormal(face);
    for (const uint32_t vertex : face) normals[vertex] += area_normal;
  }
  return normals;
}

uint32_t AddVertex(const Eigen::Vector3f& position, uint32_t attribute_vertex, Mesh& mesh) {
  mesh.positions.push_back({position.x(), position.y(), position.z()});
  if (!mesh.colors.empty()) mesh.colors.push_back(mesh.colors[attribute_vertex]);
  if (!mesh.is_interpolated.empty())
    mesh.is_interpolated.push_back(mesh.is_interpolated[attribute_vertex]);
  return static_cast<uint32_t>(mesh.positions.size() - 1);
}

std::vector<Mesh::Face> RemoveFaces(std::span<const uint8_t> removal_mask, Mesh& mesh) {
  std::vector<Mesh::Face> removed_faces;
  for (size_t i = 0; i < removal_mask.size(); ++i) {
    if (removal_mask[i] != 0) {
      removed_faces.push_back(mesh.faces[i]);
    } else {
      mesh.faces[i - removed_faces.size()] = mesh.faces[i];
    }
  }
  mesh.faces.resize(removal_mask.size() - removed_faces.size());
  return removed_faces;
}

std::vector<Mesh::Face> RemoveNonManifoldFaces(Mesh& mesh) {
  const CornerTable corner_table(mesh);
  std::vector<uint8_t> removal_mask(mesh.faces.size());
  ParallelForBatched(mesh.positions.size(), [&](size_t vertex) {
    const std::span<const uint32_t> corners = corner_table.GetCorners(vertex);
    const auto mark_face = [&](uint32_t corner) {
      std::atomic_ref(removal_mask[corner / 3]).store(1);
    };
    for (size_t i = 1; i < corners.size(); ++i) {
      const uint32_t next_vertex = corner_table.GetNextVertex(corners[i]);
      const uint32_t previous_vertex = corner_table.GetPreviousVertex(corners[i]);
      for (const uint32_t earlier_corner : corners.first(i)) {
        const bool is_reversed_duplicate =
            corner_table.GetNextVertex(earlier_corner) == previous_vertex &&
            corner_table.GetPreviousVertex(earlier_corner) == next_vertex;
        if (is_reversed_duplicate) mark_face(earlier_corner);
        if (is_reversed_duplicate || corner_table.GetNextVertex(earlier_corner) == next_vertex)
          mark_face(corners[i]);
      }
    }
  });
  return RemoveFaces(removal_mask, mesh);
}

void SplitNonManifoldVertices(Mesh& mesh) {
  // Each duplicate moves by this fraction toward a face centroid, so that programs that weld equal
  // positions do not merge it again.
  constexpr float kOffsetFraction = 0.1F;
  const CornerTable corner_table(mesh);
  std::vector<uint8_t> is_non_manifold(mesh.positions.size());
  ParallelForBatched(is_non_manifold.size(), [&](size_t vertex) {
    thread_local std::vector<uint32_t> corners;
    corners.assign_range(corner_table.GetCorners(vertex));
    is_non_manifold[vertex] =
        !corners.empty() && PartitionFirstFan(corner_table, corners) < corners.size() ? 1 : 0;
  });
  for (uint32_t vertex = 0; vertex < is_non_manifold.size(); ++vertex) {
    if (is_non_manifold[vertex] == 0) continue;
    std::vector<uint32_t> corners(std::from_range, corner_table.GetCorners(vertex));
    std::span remaining_corners =
        std::span(corners).subspan(PartitionFirstFan(corner_table, corners));
    while (!remaining_corners.empty()) {
      const std::span fan =
          remaining_corners.first(PartitionFirstFan(corner_table, remaining_corners));
      const Eigen::Vector3f position = mesh.GetVertex(vertex);
      const uint32_t duplicate_vertex = AddVertex(
          position + kOffsetFraction * (mesh.ComputeCentroid(mesh.faces[fan[0] / 3]) - position),
          vertex, mesh);
      for (const uint32_t corner : fan) mesh.faces[corner / 3][corner % 3] = duplicate_vertex;
      remaining_corners = remaining_corners.subspan(fan.size());
    }
  }
}

void RemoveUnreferencedVertices(Mesh& mesh) {
  std::vector<uint32_t> vertex_remap(mesh.positions.size(), CornerTable::kInvalidIndex);
  for (const Mesh::Face& face : mesh.faces) {
    for (const uint32_t vertex : face) vertex_remap[vertex] = 0;
  }
  uint32_t vertex_count = 0;
  for (uint32_t& new_index : vertex_remap) {
    if (new_index != CornerTable::kInvalidIndex) new_index = vertex_count++;
  }
  CompactVertexAttribute(vertex_remap, vertex_count, mesh.positions);
  CompactVertexAttribute(vertex_remap, vertex_count, mesh.colors);
  CompactVertexAttribute(vertex_remap, vertex_count, mesh.is_interpolated);
  for (Mesh::Face& face : mesh.faces) {
    for (uint32_t& vertex : face) vertex = vertex_remap[vertex];
  }
}

Mesh ExtractSubmesh(const Mesh& mesh, std::span<const uint32_t> face_indices,
                    std::vector<uint32_t>& original_vertex_indices) {
  std::vector<uint32_t> corner_vertices;
  for (const uint32_t face : face_indices) corner_vertices.append_range(mesh.faces[face]);
  Mesh submesh{.faces = std::vector<Mesh::Face>(face_indices.size())};
  // The original indices are passed as the vertex data, so meshoptimizer deduplicates them.
  auto* new_indices = reinterpret_cast<uint32_t*>(submesh.faces.data());
  original_vertex_indices.resize(meshopt_generateVertexRemap(
      new_indices, nullptr, corner_vertices.size(), corner_vertices.data(), corner_vertices.size(),
      sizeof(uint32_t)));
  for (size_t i = 0; i < corner_vertices.size(); ++i)
    original_vertex_indices[new_indices[i]] = corner_vertices[i];
  for (const uint32_t vertex : original_vertex_indices)
    submesh.positions.push_back(mesh.positions[vertex]);
  return submesh;
}

}  // namespace relievo

#include "fusion/mesh/mesh_cleanup.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <span>
#include <utility>
#include <vector>

#include "fusion/mesh/topology.h"
#include "relievo/core/union_find.h"

namespace relievo {
namespace {

UnionFind FindConnectedComponents(std::span<const Mesh::Face> faces, size_t vertex_count) {
  UnionFind components(vertex_count);
  for (const Mesh::Face& face : faces) {
    components.Union(face[0], face[1]);
    components.Union(face[0], face[2]);
  }
  return components;
}

// Returns, for each vertex, the number of edges on the shortest path to an observed vertex.
std::vector<uint8_t> ComputeDistancesToObserved(const Mesh& mesh, const CornerTable& corner_table) {
  constexpr int kMaxDistance = 100;
  std::vector<uint8_t> distances(mesh.is_interpolated.size());
  std::vector<uint32_t> queue;
  for (uint32_t vertex = 0; vertex < distances.size(); ++vertex) {
    if (mesh.is_interpolated[vertex] == 0) continue;
    const bool has_observed_neighbor =
        std::ranges::any_of(corner_table.GetCorners(vertex), [&](uint32_t corner) {
          return mesh.is_interpolated[corner_table.GetNextVertex(corner)] == 0;
        });
    distances[vertex] = has_observed_neighbor ? 1 : kMaxDistance;
    if (has_observed_neighbor) queue.push_back(vertex);
  }
  for (size_t i = 0; i < queue.size(); ++i) {
    for (const uint32_t corner : corner_table.GetCorners(queue[i])) {
      const uint32_t neighbor = corner_table.GetNextVertex(corner);
      if (distances[neighbor] > distances[queue[i]] + 1) {
        distances[neighbor] = distances[queue[i]] + 1;
        queue.push_back(neighbor);
      }
    }
  }
  return distances;
}

}  // namespace

void TrimExtrapolatedBoundary(Mesh& mesh) {
  std::vector<uint8_t> removal_mask(mesh.faces.size());
  const CornerTable corner_table(mesh);
  const std::vector<uint32_t> boundary_corners = corner_table.FindBoundaryCorners();
  const std::vector<uint8_t> distances = ComputeDistancesToObserved(mesh, corner_table);
  // Erode from each boundary vertex with a radius equal to its distance from the observed surface.
  std::array<std::vector<uint32_t>, 256> vertices_by_radius;
  for (uint32_t vertex = 0; vertex < boundary_corners.size(); ++vertex) {
    if (boundary_corners[vertex] != CornerTable::kInvalidIndex && distances[vertex] > 0)
      vertices_by_radius[distances[vertex]].push_back(vertex);
  }
  std::vector<uint8_t> is_removable = mesh.is_interpolated;
  for (size_t radius = vertices_by_radius.size() - 1; radius > 0; --radius) {
    for (const uint32_t vertex : vertices_by_radius[radius]) {
      if (std::exchange(is_removable[vertex], 0) == 0) continue;
      for (const uint32_t corner : corner_table.GetCorners(vertex)) {
        removal_mask[corner / 3] = 1;
        const uint32_t neighbor = corner_table.GetNextVertex(corner);
        if (is_removable[neighbor] != 0) vertices_by_radius[radius - 1].push_back(neighbor);
      }
    }
  }
  RemoveFaces(removal_mask, mesh);
}

void RemoveOccludedPatches(const std::function<bool(uint32_t)>& is_occluded, Mesh& mesh) {
  constexpr uint32_t kMaxOccludedFaceCount = 60;
  const auto is_occluded_face = [&](const Mesh::Face& face) {
    return std::ranges::all_of(face, std::cref(is_occluded));
  };
  std::vector<Mesh::Face> occluded_faces;
  std::ranges::copy_if(mesh.faces, std::back_inserter(occluded_faces), is_occluded_face);
  UnionFind components = FindConnectedComponents(occluded_faces, mesh.positions.size());
  std::vector<uint32_t> face_counts(mesh.positions.size());
  for (const Mesh::Face& face : occluded_faces) ++face_counts[components.Find(face[0])];
  std::erase_if(mesh.faces, [&](const Mesh::Face& face) {
    return is_occluded_face(face) && face_counts[components.Find(face[0])] > kMaxOccludedFaceCount;
  });
}

void RemoveUnobservedComponents(Mesh& mesh) {
  constexpr uint32_t kMinObservedVertexCount = 40;
  UnionFind components = FindConnectedComponents(mesh.faces, mesh.positions.size());
  std::vector<uint32_t> observed_counts(mesh.positions.size());
  for (size_t i = 0; i < observed_counts.size(); ++i)
    observed_counts[components.Find(i)] += 1 - mesh.is_interpolated[i];
  std::erase_if(mesh.faces, [&](const Mesh::Face& face) {
    return observed_counts[components.Find(face[0])] < kMinObservedVertexCount;
  });
}

void KeepHighestScoringComponent(const std::function<double(uint32_t)>& get_vertex_score,
                                 Mesh& mesh) {
  UnionFind components = FindConnectedComponents(mesh.faces, mesh.positions.size());
  std::vector<double> scores(mesh.positions.size());
  for (const Mesh::Face& face : mesh.faces)
    scores[components.Find(face[0])] += get_vertex_score(face[0]);
  const ptrdiff_t best_root = std::ranges::max_element(scores) - scores.begin();
  std::erase_if(mesh.faces,
                [&](const Mesh::Face& face) { return components.Find(face[0]) != best_root; });
}

void KeepLargestComponents(size_t max_face_count, Mesh& mesh) {
  constexpr uint32_t kMaxFragmentFaceCount = 8;
  UnionFind components = FindConnectedComponents(mesh.faces, mesh.positions.size());
  std::vector<uint32_t> face_counts(mesh.positions.size()), roots;
  for (const Mesh::Face& face : mesh.faces) {
    if (face_counts[components.Find(face[0])]++ == 0) roots.push_back(components.Find(face[0]));
  }
  std::ranges::stable_sort(roots, std::greater(), [&](uint32_t root) { return face_counts[root]; });
  size_t total_face_count = 0;
  for (const uint32_t root : roots) {
    total_face_count += face_counts[root];
    if ((total_face_count > max_face_count || face_counts[root] <= kMaxFragmentFaceCount) &&
        root != roots[0])
      face_counts[root] = 0;
  }
  std::erase_if(mesh.faces,
                [&](const Mesh::Face& face) { return face_counts[components.Find(face[0])] == 0; });
  RemoveUnreferencedVertices(mesh);
}

}  // namespace relievo

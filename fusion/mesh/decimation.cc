#include "relievo/fusion/decimation.h"

#include <meshoptimizer.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "fusion/mesh/hole_filling.h"
#include "fusion/mesh/mesh_cleanup.h"
#include "fusion/mesh/spatial_sort.h"
#include "fusion/mesh/topology.h"
#include "relievo/core/parallel.h"
#include "relievo/core/statistics.h"

namespace relievo {
namespace {

// Collapses edges until `target_face_count` is reached or the error would exceed `max_error`, in
// the units of `mesh`.
void CollapseEdges(size_t target_face_count, float max_error, bool should_lock_boundary,
                   Mesh& mesh) {
  if (mesh.faces.empty()) return;
  constexpr size_t kStrideBytes = sizeof(mesh.positions[0]);
  const float* positions = mesh.positions[0].data();
  auto* indices = reinterpret_cast<uint32_t*>(mesh.faces.data());
  const float scale = meshopt_simplifyScale(positions, mesh.positions.size(), kStrideBytes);
  mesh.faces.resize(
      meshopt_simplify(indices, indices, 3 * mesh.faces.size(), positions, mesh.positions.size(),
                       kStrideBytes, 3 * target_face_count, std::min(1.0F, max_error / scale),
                       should_lock_boundary ? meshopt_SimplifyLockBorder : 0, nullptr) /
      3);
}

float EstimateMedianEdgeLength(const Mesh& mesh) {
  std::vector<float> lengths;
  for (size_t i = 0; i < mesh.faces.size(); i += 1 + mesh.faces.size() / 1000)
    lengths.push_back(std::sqrt(mesh.ComputeAreaNormal(mesh.faces[i]).norm()));
  return ComputeMedian(std::move(lengths));
}

// Decimates spatial chunks of `mesh` in parallel, with their boundaries locked. A chunk fits in the
// CPU cache, and `max_relative_error` is relative to its own median edge length.
void CollapseEdgesInChunks(double face_fraction, float max_relative_error, Mesh& mesh) {
  constexpr size_t kFacesPerChunk = 1 << 15;
  const std::vector<uint32_t> face_order =
      ComputeKdTreeOrder(mesh.faces.size(), kFacesPerChunk,
                         [&](size_t face) { return mesh.GetVertex(mesh.faces[face][0]); });
  std::vector<std::vector<Mesh::Face>> chunk_faces((face_order.size() + kFacesPerChunk - 1) /
                                                   kFacesPerChunk);
  ParallelFor(static_cast<int>(chunk_faces.size()), [&](int i) {
    const auto remaining_faces = std::span(face_order).subspan(i * kFacesPerChunk);
    std::vector<uint32_t> original_indices;
    Mesh chunk = ExtractSubmesh(
        mesh, remaining_faces.first(std::min(kFacesPerChunk, remaining_faces.size())),
        original_indices);
    CollapseEdges(static_cast<size_t>(face_fraction * chunk.faces.size()),
                  max_relative_error * EstimateMedianEdgeLength(chunk),
                  /*should_lock_boundary=*/true, chunk);
    for (const auto [a, b, c] : chunk.faces)
      chunk_faces[i].push_back({original_indices[a], original_indices[b], original_indices[c]});
  });
  mesh.faces = {};
  for (const auto& faces : chunk_faces) mesh.faces.append_range(faces);
}

// Removes the non-manifold edges that meshoptimizer can create, and fills the resulting holes.
// If `is_watertight`, fills every hole.
void RepairManifold(bool is_watertight, Mesh& mesh) {
  constexpr size_t kMaxHoleEdgeCount = 16;
  std::set<uint32_t> affected_vertices;
  for (const Mesh::Face& face : RemoveNonManifoldFaces(mesh)) affected_vertices.insert_range(face);
  SplitNonManifoldVertices(mesh);
  const auto is_affected = [&](uint32_t vertex) { return affected_vertices.contains(vertex); };
  FillHoles(
      [&](const BoundaryLoop& loop) {
        return is_watertight || (!loop.is_outer && loop.vertices.size() <= kMaxHoleEdgeCount &&
                                 std::ranges::any_of(loop.vertices, is_affected));
      },
      /*should_refine=*/false, mesh);
  // Filling the boundary of an isolated face duplicates it with the opposite orientation.
  RemoveNonManifoldFaces(mesh);
  RemoveUnreferencedVertices(mesh);
}

bool IsWatertight(const Mesh& mesh) {
  return std::ranges::all_of(CornerTable(mesh).FindBoundaryCorners(),
                             [](uint32_t corner) { return corner == CornerTable::kInvalidIndex; });
}

}  // namespace

size_t CountNonManifoldFaces(Mesh mesh) { return RemoveNonManifoldFaces(mesh).size(); }

void DecimateToFaceCount(size_t max_face_count, Mesh& mesh) {
  constexpr size_t kMaxUnchunkedFaceCount = 300'000;
  constexpr int kMaxIterationCount = 8;
  if (mesh.faces.size() <= max_face_count) return;
  const bool is_watertight = IsWatertight(mesh);
  const size_t chunked_target_count = std::max(max_face_count, kMaxUnchunkedFaceCount);
  for (int iteration = 0;
       iteration < kMaxIterationCount && mesh.faces.size() > 1.1 * chunked_target_count;
       ++iteration) {
    CollapseEdgesInChunks(1.0 * chunked_target_count / mesh.faces.size(),
                          std::ldexp(0.15F, iteration), mesh);
    RepairManifold(is_watertight, mesh);
  }
  for (int iteration = 0; iteration < kMaxIterationCount && mesh.faces.size() > max_face_count;
       ++iteration) {
    // The target decreases by 1% per iteration because `RepairManifold` adds faces.
    CollapseEdges(std::max<size_t>(4, max_face_count - max_face_count * iteration / 100), INFINITY,
                  /*should_lock_boundary=*/false, mesh);
    RepairManifold(is_watertight, mesh);
  }
  KeepLargestComponents(max_face_count, mesh);
}

void DecimateToErrorBound(Mesh& mesh) {
  constexpr float kMaxRelativeError = 0.3F;
  const bool is_watertight = IsWatertight(mesh);
  CollapseEdgesInChunks(0, kMaxRelativeError, mesh);
  RepairManifold(is_watertight, mesh);
  KeepLargestComponents(SIZE_MAX, mesh);
}

void DecimateForPreview(double face_fraction, TexturedSubmesh& submesh) {
  Mesh& mesh = submesh.mesh;
  CollapseEdges(static_cast<size_t>(face_fraction * mesh.faces.size()), INFINITY,
                /*should_lock_boundary=*/false, mesh);
  std::vector<uint32_t> face_indices(mesh.faces.size()), original_indices;
  std::ranges::iota(face_indices, 0U);
  mesh = ExtractSubmesh(mesh, face_indices, original_indices);
  const auto original_uvs = std::exchange(submesh.uvs, {});
  for (const uint32_t vertex : original_indices) submesh.uvs.push_back(original_uvs[vertex]);
}

}  // namespace relievo

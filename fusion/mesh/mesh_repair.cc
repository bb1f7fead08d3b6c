#include "relievo/fusion/mesh_repair.h"

#include <meshoptimizer.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "fusion/mesh/face_orientation.h"
#include "fusion/mesh/spatial_sort.h"
#include "fusion/mesh/topology.h"
#include "fusion/mesh/vertex_colors.h"
#include "relievo/core/parallel.h"

namespace relievo {
namespace {

// Unlike `CropMesh`, it cuts the faces, which may be too large to be deformed. The vertices of the
// cut faces are duplicated.
void ClipFaces(ConvexRegion region, const Eigen::Vector3d& origin, Mesh& mesh) {
  // Keeps the vertices that an earlier crop has put on a plane, despite their rounding errors.
  constexpr double kRelativeMargin = 1e-6;
  if (region.planes.empty()) return;
  float max_norm = 0;
  for (size_t i = 0; i < mesh.positions.size(); ++i)
    max_norm = std::max(max_norm, mesh.GetVertex(i).norm());
  for (ConvexRegion::Plane& plane : region.planes)
    plane.offset() = plane.signedDistance(origin) + kRelativeMargin * max_norm;
  const auto get_position = [&](uint32_t vertex) -> Eigen::Vector3d {
    return mesh.GetVertex(vertex).cast<double>();
  };
  const auto is_inside = [&](uint32_t vertex) { return region.Contains(get_position(vertex)); };
  for (const Mesh::Face& face : std::exchange(mesh.faces, {})) {
    if (std::ranges::all_of(face, is_inside)) {
      mesh.faces.push_back(face);
      continue;
    }
    const auto first_vertex = static_cast<uint32_t>(mesh.positions.size());
    for (const Eigen::Vector3d& position : region.ClipPolygon(
             {get_position(face[0]), get_position(face[1]), get_position(face[2])})) {
      const uint32_t vertex = AddVertex(position.cast<float>(), 0, mesh);
      if (vertex >= first_vertex + 2) mesh.faces.push_back({first_vertex, vertex - 1, vertex});
    }
  }
}

// Editors split vertices at UV seams and sharp edges, where the texture would then have seams.
void WeldEqualPositions(Mesh& mesh) {
  for (std::array<float, 3>& position : mesh.positions) {
    for (float& coordinate : position) coordinate += 0.0F;  // -0 becomes +0.
  }
  constexpr size_t kStrideBytes = sizeof(mesh.positions[0]);
  auto* indices = reinterpret_cast<uint32_t*>(mesh.faces.data());
  meshopt_generateShadowIndexBuffer(indices, indices, 3 * mesh.faces.size(), mesh.positions.data(),
                                    mesh.positions.size(), kStrideBytes, kStrideBytes);
}

void RemoveDegenerateAndDuplicateFaces(Mesh& mesh) {
  std::vector<uint8_t> removal_mask(mesh.faces.size());
  const CornerTable corner_table(mesh);
  ParallelForBatched(mesh.faces.size(), [&](size_t face_index) {
    const Mesh::Face& face = mesh.faces[face_index];
    const auto is_earlier_duplicate = [&](uint32_t corner) {
      return corner / 3 < face_index && std::ranges::is_permutation(mesh.faces[corner / 3], face);
    };
    // The test of the indices is exact, while a fused multiply-add can give such a face an area.
    if (face[1] == face[2] || mesh.ComputeAreaNormal(face).isZero(0) ||
        std::ranges::any_of(corner_table.GetCorners(face[0]), is_earlier_duplicate))
      removal_mask[face_index] = 1;
  });
  RemoveFaces(removal_mask, mesh);
}

void DetachNonManifoldFaces(Mesh& mesh) {
  for (Mesh::Face face : RemoveNonManifoldFaces(mesh)) {
    for (uint32_t& vertex : face) vertex = AddVertex(mesh.GetVertex(vertex), vertex, mesh);
    mesh.faces.push_back(face);
  }
}

// Frustum culling relies on consecutive faces and vertices being near each other.
Mesh SortSpatially(const Mesh& mesh) {
  constexpr size_t kLeafSize = 64;
  const std::vector<uint32_t> face_order =
      ComputeKdTreeOrder(mesh.faces.size(), kLeafSize,
                         [&](size_t face) { return mesh.ComputeCentroid(mesh.faces[face]); });
  std::vector<uint32_t> original_indices;
  return ExtractSubmesh(mesh, face_order, original_indices);
}

void ColorizeVertices(const ViewSource& source, const Eigen::Vector3d& origin, Progress& progress,
                      Mesh& mesh) {
  VertexColorizer colorizer(mesh, origin, source.GetViews());
  for (int view_index = 0; view_index < std::ssize(source.GetViews()); ++view_index) {
    colorizer.AddView(source.GetViews()[view_index], source.ReadDepthMap(view_index),
                      source.ReadColorImage(view_index));
    progress.Advance(/*is_cached=*/false);
  }
  mesh.colors = colorizer.FinalizeColors();
  mesh.is_interpolated.resize(mesh.positions.size());
  for (uint32_t vertex = 0; vertex < mesh.positions.size(); ++vertex)
    mesh.is_interpolated[vertex] = colorizer.visibility(vertex).is_observed() ? 0 : 1;
}

}  // namespace

Mesh RepairMesh(Mesh mesh, const Eigen::Vector3d& origin, const ConvexRegion& region,
                const ViewSource& source, Progress& progress) {
  RemoveUnreferencedVertices(mesh);
  ClipFaces(region, origin, mesh);
  WeldEqualPositions(mesh);
  RemoveDegenerateAndDuplicateFaces(mesh);
  if (mesh.faces.empty()) return {};
  OrientFaces(source, origin, progress, mesh);
  DetachNonManifoldFaces(mesh);
  mesh = SortSpatially(mesh);
  ColorizeVertices(source, origin, progress, mesh);
  return mesh;
}

}  // namespace relievo

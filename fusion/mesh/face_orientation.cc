#include "fusion/mesh/face_orientation.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "fusion/mesh/topology.h"
#include "relievo/core/parallel.h"
#include "relievo/core/union_find.h"
#include "relievo/fusion/mesh_agreement.h"
#include "relievo/fusion/ray_tracer.h"

// Side 2f is the front of face f, and side 2f + 1 is its back.
namespace relievo {
namespace {

// Returns the side of the adjacent face that continues the front of the face of `corner` across the
// edge that starts there. Returns `kInvalidIndex` unless that edge has exactly two faces.
uint32_t FindAdjacentSide(const Mesh& mesh, const CornerTable& corner_table, uint32_t corner) {
  const uint32_t end_vertex = corner_table.GetNextVertex(corner);
  uint32_t adjacent_side = CornerTable::kInvalidIndex;
  for (const uint32_t other_corner : corner_table.GetCorners(mesh.faces[corner / 3][corner % 3])) {
    const bool is_reversed = corner_table.GetNextVertex(other_corner) == end_vertex;
    if (other_corner == corner ||
        (!is_reversed && corner_table.GetPreviousVertex(other_corner) != end_vertex))
      continue;
    if (adjacent_side != CornerTable::kInvalidIndex) return CornerTable::kInvalidIndex;
    adjacent_side = other_corner / 3 * 2 + (is_reversed ? 1 : 0);
  }
  return adjacent_side;
}

// Groups the sides that form one side of a connected surface.
UnionFind ConnectSides(const Mesh& mesh) {
  const CornerTable corner_table(mesh);
  std::vector<uint32_t> adjacent_sides(3 * mesh.faces.size());
  ParallelForBatched(adjacent_sides.size(), [&](size_t corner) {
    adjacent_sides[corner] = FindAdjacentSide(mesh, corner_table, corner);
  });
  UnionFind surfaces(2 * mesh.faces.size());
  // Consistent edges come first, so that a twisted patch cannot flip a part of a valid surface.
  for (const uint32_t parity : {0U, 1U}) {
    for (size_t corner = 0; corner < adjacent_sides.size(); ++corner) {
      const uint32_t front = corner / 3 * 2, side = adjacent_sides[corner];
      if (side == CornerTable::kInvalidIndex || side % 2 != parity ||
          surfaces.Find(front) == surfaces.Find(side ^ 1))
        continue;
      surfaces.Union(front, side);
      surfaces.Union(front + 1, side ^ 1);
    }
  }
  return surfaces;
}

// Counts the pixels that show each side. The depth must agree, because a view from behind also hits
// a surface whose occluders were deleted.
std::vector<uint32_t> CountSidePixels(const Mesh& mesh, const ViewSource& source,
                                      const Eigen::Vector3d& origin, Progress& progress) {
  constexpr int kStridePx = 6;
  const RayTracer ray_tracer(mesh);
  std::vector<uint32_t> pixel_counts(2 * mesh.faces.size());
  for (int view_index = 0; view_index < std::ssize(source.GetViews()); ++view_index) {
    const View& view = source.GetViews()[view_index];
    const Image<float> depth_map = source.ReadDepthChannel(view_index);
    const Eigen::Vector3f center = (view.cam_from_world.Center() - origin).cast<float>();
    ParallelFor(depth_map.height() / kStridePx, [&](int row) {
      for (int x = 0, y = row * kStridePx; x < depth_map.width(); x += kStridePx) {
        const float depth = depth_map(x, y);
        if (!(depth > 0)) continue;
        const Eigen::Vector3f ray =
            (view.cam_from_world.rotation.conjugate() * view.camera.GetRay(x, y)).cast<float>();
        const auto hit = ray_tracer.CastRay(center, ray);
        if (!hit || std::abs(hit->distance - depth) > kMaxRelativeMeshDeviation * depth) continue;
        const bool is_back = mesh.ComputeAreaNormal(mesh.faces[hit->face_index]).dot(ray) > 0;
        ++std::atomic_ref(pixel_counts[2 * hit->face_index + (is_back ? 1 : 0)]);
      }
    });
    progress.Advance(/*is_cached=*/false);
  }
  return pixel_counts;
}

}  // namespace

void OrientFaces(const ViewSource& source, const Eigen::Vector3d& origin, Progress& progress,
                 Mesh& mesh) {
  const std::vector<uint32_t> pixel_counts = CountSidePixels(mesh, source, origin, progress);
  std::array<uint64_t, 2> total_pixel_counts{};
  for (size_t side = 0; side < pixel_counts.size(); ++side)
    total_pixel_counts[side % 2] += pixel_counts[side];
  // A surface that no view measures gets the orientation convention of the rest of the file.
  const size_t outer_parity = total_pixel_counts[1] > total_pixel_counts[0] ? 1 : 0;
  UnionFind surfaces = ConnectSides(mesh);
  // The number of pixels, and of sides that are outer by that convention.
  std::vector<std::pair<uint32_t, uint32_t>> votes(pixel_counts.size());
  for (size_t side = 0; side < pixel_counts.size(); ++side) {
    auto& [pixel_count, outer_side_count] = votes[surfaces.Find(side)];
    pixel_count += pixel_counts[side];
    outer_side_count += side % 2 == outer_parity ? 1 : 0;
  }
  for (size_t face = 0; face < mesh.faces.size(); ++face) {
    const uint32_t front_root = surfaces.Find(2 * face), back_root = surfaces.Find(2 * face + 1);
    if (std::pair(votes[back_root], back_root) > std::pair(votes[front_root], front_root))
      std::swap(mesh.faces[face][1], mesh.faces[face][2]);
  }
}

}  // namespace relievo

#include "io/models/welded_vertices.h"

#include <xxhash.h>

#include <bit>

namespace relievo {

WeldedVertices::WeldedVertices(const TexturedModel& model) {
  size_t vertex_count = 0;
  for (const TexturedSubmesh& submesh : model) vertex_count += submesh.mesh.positions.size();
  // Open addressing, which is several times faster and smaller than `std::unordered_map`.
  constexpr uint32_t kEmptySlot = ~0U;
  std::vector<uint32_t> slots(std::bit_ceil(2 * vertex_count), kEmptySlot);
  const auto find_or_add_position = [&](const std::array<float, 3>& position) {
    size_t slot = XXH3_64bits(position.data(), sizeof(position)) & (slots.size() - 1);
    while (slots[slot] != kEmptySlot && positions[slots[slot]] != position)
      slot = (slot + 1) & (slots.size() - 1);
    if (slots[slot] == kEmptySlot) {
      slots[slot] = static_cast<uint32_t>(positions.size());
      positions.push_back(position);
    }
    return slots[slot];
  };
  for (const TexturedSubmesh& submesh : model) {
    std::vector<uint32_t>& submesh_indices = indices.emplace_back();
    for (const std::array<float, 3>& position : submesh.mesh.positions)
      submesh_indices.push_back(find_or_add_position(position));
    normals.resize(positions.size());
    for (const Mesh::Face& face : submesh.mesh.faces) {
      const Eigen::Vector3f area_normal = submesh.mesh.ComputeAreaNormal(face);
      for (const uint32_t vertex : face)
        Eigen::Vector3f::Map(normals[submesh_indices[vertex]].data()) += area_normal;
    }
  }
  for (std::array<float, 3>& normal : normals) {
    const Eigen::Vector3d sum = Eigen::Vector3f(normal.data()).cast<double>();
    // glTF requires a unit vector even if the faces are degenerate.
    normal = {0, 0, 1};
    if (!sum.isZero(0)) Eigen::Vector3f::Map(normal.data()) = sum.normalized().cast<float>();
  }
}

}  // namespace relievo

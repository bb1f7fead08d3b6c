#pragma once

#include <meshoptimizer.h>

#include <vector>

#include "relievo/core/surface.h"

namespace relievo {

// Returns the faces of `mesh`, in the same order, with one vertex for each distinct position.
inline Mesh WeldVertices(const Mesh& mesh) {
  std::vector<uint32_t> new_indices(mesh.positions.size());
  Mesh welded_mesh{.faces = mesh.faces};
  welded_mesh.positions.resize(meshopt_generateVertexRemap(
      new_indices.data(), nullptr, new_indices.size(), mesh.positions.data(), new_indices.size(),
      sizeof(mesh.positions[0])));
  for (size_t i = 0; i < new_indices.size(); ++i)
    welded_mesh.positions[new_indices[i]] = mesh.positions[i];
  for (Mesh::Face& face : welded_mesh.faces) {
    for (uint32_t& vertex : face) vertex = new_indices[vertex];
  }
  return welded_mesh;
}

}  // namespace relievo

#pragma once

#include <cstdint>
#include <vector>

#include "relievo/core/surface.h"

namespace relievo {

// A mesh whose faces are subdivided into subfaces small enough to be textured from a single view.
struct SubdividedMesh {
  // `vertex_footprints` holds the pixel footprint (depth / focal length) at each vertex of
  // `base_mesh`.
  SubdividedMesh(const Mesh& base_mesh, std::vector<float> vertex_footprints);

  // Its faces are the subfaces, and its first vertices are those of the base mesh.
  Mesh mesh;
  // Base face f consists of the subfaces in [subface_offsets[f], subface_offsets[f + 1]).
  std::vector<uint32_t> subface_offsets;
};

}  // namespace relievo

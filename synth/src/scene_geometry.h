#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <vector>

#include "relievo/core/surface.h"
#include "relievo/synth/scene.h"
#include "synth/src/material.h"

namespace relievo {

// The mesh, materials and lighting of a synthetic scene.
struct SceneGeometry {
  // A range of vertices that sways as a unit: a core, then leaves of four vertices each.
  struct Branch {
    int tree_index = 0;
    size_t first_vertex = 0, first_leaf_vertex = 0, end_vertex = 0;
  };

  Mesh mesh;  // At rest.
  std::vector<Branch> branches;
  size_t first_crown_face = SIZE_MAX;  // This face and all later ones belong to `branches`.
  std::vector<uint32_t> face_material_indices;
  std::vector<Material> materials;
  Eigen::Vector3f sun_direction;  // Unit vector toward the sun.
  float scale = 1;                // Multiplies texture sizes and the maximum shadow length.
};

SceneGeometry GenerateSceneGeometry(const SceneOptions& options);

}  // namespace relievo

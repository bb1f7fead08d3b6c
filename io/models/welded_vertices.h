#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "relievo/core/surface.h"

namespace relievo {

// The distinct vertex positions of a textured model, whose charts duplicate those on their seams.
struct WeldedVertices {
  explicit WeldedVertices(const TexturedModel& model);

  std::vector<std::array<float, 3>> positions;  // In order of first occurrence.
  // Unit vectors, weighted by the areas of the incident faces of all charts.
  std::vector<std::array<float, 3>> normals;
  // For each submesh and each of its vertices, the index into `positions`.
  std::vector<std::vector<uint32_t>> indices;
};

}  // namespace relievo

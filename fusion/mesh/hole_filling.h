#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "relievo/core/surface.h"

namespace relievo {

struct BoundaryLoop {
  // Counterclockwise around the hole when viewed from outside.
  std::vector<uint32_t> vertices;
  // True if the loop is the outer boundary of the surface; filling it would enclose a volume.
  bool is_outer = false;
};

// The half-open ranges of face and vertex indices that were added to fill one hole.
struct HolePatch {
  size_t begin_face, end_face;
  uint32_t begin_vertex, end_vertex;
};

// Triangulates each boundary loop of the manifold `mesh` for which `should_fill` returns true, and
// flags the new vertices as interpolated. If `should_refine`, interior vertices are added so that
// the new edges are about as long as those of the loop.
std::vector<HolePatch> FillHoles(const std::function<bool(const BoundaryLoop&)>& should_fill,
                                 bool should_refine, Mesh& mesh);

}  // namespace relievo

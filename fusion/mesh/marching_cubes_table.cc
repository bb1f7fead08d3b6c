#include "fusion/mesh/marching_cubes_table.h"

#include <algorithm>
#include <bit>

namespace relievo {
namespace {

// A directed segment of the isosurface contour on a cube face.
struct ContourSegment {
  CubeEdge start;
  CubeEdge end;
};

CubeEdge MakeCubeEdge(unsigned corner_a, unsigned corner_b) {
  return {static_cast<uint8_t>(corner_a & corner_b),
          static_cast<uint8_t>(std::countr_zero(corner_a ^ corner_b))};
}

// Returns one segment for each run of consecutive inside corners on each cube face.
std::vector<ContourSegment> ComputeFaceContours(unsigned inside_corner_mask) {
  std::vector<ContourSegment> segments;
  for (unsigned face = 0; face < 6; ++face) {
    const unsigned axis = face / 2;
    const unsigned base = face % 2 << axis;
    const unsigned u = 1U << (axis + 1) % 3;
    const unsigned v = 1U << (axis + 2) % 3;
    // Counterclockwise when viewed from outside the cube.
    std::array<unsigned, 4> corners = {base, base | u, base | u | v, base | v};
    if (face % 2 == 0) std::ranges::reverse(corners);
    const auto is_inside = [&](int i) { return (inside_corner_mask >> corners[i % 4] & 1U) != 0; };
    for (int i = 0; i < 4; ++i) {
      if (is_inside(i) || !is_inside(i + 1)) continue;
      int last_inside = i + 1;
      while (is_inside(last_inside + 1)) ++last_inside;
      segments.push_back({MakeCubeEdge(corners[i], corners[(i + 1) % 4]),
                          MakeCubeEdge(corners[last_inside % 4], corners[(last_inside + 1) % 4])});
    }
  }
  return segments;
}

bool IsOnSameCubeFace(CubeEdge a, CubeEdge b) {
  const unsigned constant_axes = 7U & ~(1U << a.axis) & ~(1U << b.axis);
  return (constant_axes & ~(a.corner ^ b.corner)) != 0;
}

std::vector<CubeTriangle> TriangulateCube(unsigned inside_corner_mask) {
  std::vector<ContourSegment> segments = ComputeFaceContours(inside_corner_mask);
  std::vector<CubeTriangle> triangles;
  while (!segments.empty()) {
    std::vector<CubeEdge> loop;
    for (auto segment = segments.begin(); segment != segments.end();) {
      loop.push_back(segment->end);
      segments.erase(segment);
      segment = std::ranges::find(segments, loop.back(), &ContourSegment::start);
    }
    // A diagonal in a cube face is non-manifold if the adjacent cube generates it too.
    const auto has_diagonal_in_face = [&] {
      return std::any_of(loop.begin() + 2, loop.end() - 1,
                         [&](CubeEdge edge) { return IsOnSameCubeFace(loop[0], edge); });
    };
    for (size_t i = 0; i < loop.size() && has_diagonal_in_face(); ++i) {
      std::ranges::rotate(loop, loop.begin() + 1);
    }
    for (size_t i = 2; i < loop.size(); ++i) triangles.push_back({loop[0], loop[i - 1], loop[i]});
  }
  return triangles;
}

}  // namespace

const std::vector<CubeTriangle>& GetMarchingCubesTriangles(uint8_t inside_corner_mask) {
  static const auto table = [] {
    std::array<std::vector<CubeTriangle>, 256> entries;
    for (unsigned mask = 0; mask < entries.size(); ++mask) entries[mask] = TriangulateCube(mask);
    return entries;
  }();
  return table[inside_corner_mask];
}

}  // namespace relievo

#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace relievo {

// The cube edge that starts at `corner` and is parallel to `axis`. A corner index has one bit per
// axis, with x in the least significant bit.
struct CubeEdge {
  uint8_t corner;
  uint8_t axis;
  bool operator==(const CubeEdge&) const = default;
};

using CubeTriangle = std::array<CubeEdge, 3>;

// Returns the marching cubes triangles for `inside_corner_mask`, counterclockwise when viewed from
// outside. The contour on a cube face depends only on its four corners, so adjacent cubes match.
const std::vector<CubeTriangle>& GetMarchingCubesTriangles(uint8_t inside_corner_mask);

}  // namespace relievo

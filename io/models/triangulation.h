#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <span>
#include <vector>

#include "relievo/core/surface.h"

namespace relievo {

// Appends n - 2 triangles with the orientation of `polygon`, a list of n indices into `positions`,
// to `faces`. The polygon may be concave or non-planar. The time is quadratic in n.
void TriangulatePolygon(std::span<const Eigen::Vector3d> positions,
                        std::span<const uint32_t> polygon, std::vector<Mesh::Face>& faces);

}  // namespace relievo

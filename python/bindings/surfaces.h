#pragma once

#include "python/bindings/arrays.h"
#include "relievo/io/models.h"

namespace relievo {

using PlacementTuple = std::pair<std::array<double, 3>, std::string>;
using VertexRecord = std::array<float, 3>;

struct GlbContent {
  TexturedModel model;
  Placement placement;
  GlbAxes axes;
};

PlacementTuple ToPlacementTuple(const Placement& placement);

// Returns the positions, faces, colors and `is_interpolated` flags.
std::tuple<ByteArray, ByteArray, ByteArray, ByteArray> MoveToArrays(Mesh mesh);

}  // namespace relievo

#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <span>

#include "relievo/synth/town.h"
#include "synth/src/geometry_builder.h"

namespace relievo {

// Adds a trunk and a crown of leaves for each of `trees`. No other geometry may be added afterward.
void AddLeafyTrees(std::span<const Town::Tree> trees, GeometryBuilder& builder);

// Returns the mesh of `geometry` with its crowns displaced for the exposure `seed`. `amplitude_m`
// is the standard deviation of a crown's displacement along each horizontal axis.
Mesh DisplaceFoliage(const SceneGeometry& geometry, double amplitude_m, uint32_t seed);

}  // namespace relievo

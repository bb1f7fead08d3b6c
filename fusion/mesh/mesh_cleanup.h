#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

#include "relievo/core/surface.h"

namespace relievo {

// Removes the interpolated faces that extend outward from an open boundary. Interpolated faces that
// bridge a gap between observed surfaces are kept.
void TrimExtrapolatedBoundary(Mesh& mesh);

// Removes the connected patches, except small ones, whose vertices all satisfy `is_occluded`.
void RemoveOccludedPatches(const std::function<bool(uint32_t)>& is_occluded, Mesh& mesh);

// Removes the connected components that have too few observed (not interpolated) vertices.
void RemoveUnobservedComponents(Mesh& mesh);

// Keeps the connected component with the highest sum of `get_vertex_score`, which must be positive,
// over its faces. Leaves the vertices unchanged.
void KeepHighestScoringComponent(const std::function<double(uint32_t)>& get_vertex_score,
                                 Mesh& mesh);

// Keeps the largest connected components, up to a total of `max_face_count` faces, and removes
// those of only a few faces. The largest component is always kept.
void KeepLargestComponents(size_t max_face_count, Mesh& mesh);

}  // namespace relievo

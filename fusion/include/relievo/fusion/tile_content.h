#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "relievo/core/image.h"
#include "relievo/core/surface.h"

// The meshes and textures of the tiles of a `TileTree`.
namespace relievo {

using AtlasEncoder = std::function<std::string(const ColorImage&)>;

// Returns the faces at `face_indices`, with the parts of `atlas` that they use packed into smaller
// atlases at the same resolution. `uvs` has an element for each vertex of `mesh`.
TexturedModel ExtractTexturedFaces(const Mesh& mesh, std::span<const std::array<float, 2>> uvs,
                                   std::span<const uint32_t> face_indices, const ColorImage& atlas,
                                   const AtlasEncoder& encode_atlas);

// Returns the faces at `face_indices`, with their vertex colors.
Mesh ExtractColoredFaces(const Mesh& mesh, std::span<const uint32_t> face_indices);

struct SimplifiedTile {
  TexturedModel model;  // Empty if no face remains.
  // Both are in the units of the positions. The error is meshoptimizer's estimate.
  float geometric_error, texel_size;
};

// Merges the submeshes of a tile's children, simplifies them to about a quarter of their faces, and
// bakes their colors into textures with an area of about `texel_count`. `textures` has the decoded
// atlas of each submesh at any scale, or an empty image for vertex colors. The vertices for which
// `is_locked` is true are kept, so that tiles of different levels meet without cracks.
SimplifiedTile SimplifyTile(const TexturedModel& submeshes, std::span<const ColorImage> textures,
                            double texel_count,
                            const std::function<bool(const std::array<float, 3>&)>& is_locked,
                            const AtlasEncoder& encode_atlas);

}  // namespace relievo

#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "pipeline/tiles/tile_frame.h"
#include "relievo/core/surface.h"
#include "relievo/io/glb_reader.h"

namespace relievo {

// The geometry of a textured model or of a mesh with vertex colors, in the frame of its tiles. The
// textures stay in the file.
struct ModelSource {
  // Throws if there are no faces, or if the geometry exceeds `memory_limit_bytes`.
  ModelSource(const Path& path, const TileFrame& frame, std::optional<size_t> memory_limit_bytes);

  // Returns the area of a face in its texture, or its equivalent for vertex colors.
  float ComputeTexelCount(uint32_t face) const;
  size_t CountResidentBytes() const;

  Mesh mesh;
  // The other members are empty without textures.
  std::optional<GlbReader> reader;
  std::vector<std::array<float, 2>> uvs;
  std::vector<uint32_t> atlas_begin_faces;  // The last element is the face count.
  std::vector<size_t> atlas_pixel_counts;
};

}  // namespace relievo

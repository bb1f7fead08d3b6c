#pragma once

#include <cstddef>
#include <functional>
#include <string>

#include "relievo/core/progress.h"
#include "relievo/core/surface.h"
#include "relievo/core/view_source.h"

namespace relievo {

struct TextureOptions {
  // Encodes a texture atlas as the bytes of an image file. Must be thread-safe.
  std::function<std::string(const ColorImage&)> encode_atlas;
  // Maximum width and height of a texture atlas.
  int max_atlas_size_px = 4096;
  // Limits the number of atlases rendered concurrently and the resolution of a very large texture.
  size_t memory_budget_bytes = size_t{1} << 40;
};

// Textures the manifold `mesh`, which is relative to `origin`, from the original images of
// `source`. An image with more than 3 times the stereo matching resolution is downsampled by 2. The
// result has the same faces, in one submesh per texture atlas.
TexturedModel BuildTexture(const Mesh& mesh, const Eigen::Vector3d& origin,
                           const ImageSource& source, const TextureOptions& options,
                           Progress& progress);

}  // namespace relievo

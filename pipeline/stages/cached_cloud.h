#pragma once

#include <vector>

#include "relievo/core/surface.h"
#include "relievo/io/file.h"

namespace relievo {

// A dense point cloud in the cache, with one chunk per view.
struct CachedCloud {
  std::vector<CloudPoint> ReadChunk(int view_index) const {
    return BinaryReader(chunk_paths[view_index]).ReadVector<CloudPoint>();
  }

  std::vector<Path> chunk_paths;
  size_t point_count = 0;
};

}  // namespace relievo

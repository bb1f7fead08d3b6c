#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "fusion/texture/atlas_layout.h"
#include "relievo/core/image.h"

namespace relievo {

inline constexpr int kMaxTileAtlasSizePx = 4096;
inline constexpr Color kUnusedTexelColor = {128, 128, 128, 0};

// The atlases have even sizes, so that their UV coordinates also apply at half the resolution.
inline std::vector<TextureAtlas> PackTileAtlases(std::vector<TextureChart> charts,
                                                 int max_chart_size_px) {
  std::vector<TextureAtlas> atlases =
      PackAtlases(std::move(charts), std::max(max_chart_size_px, kMaxTileAtlasSizePx));
  for (TextureAtlas& atlas : atlases) atlas.size_px = (atlas.size_px + 1) / 2 * 2;
  return atlases;
}

}  // namespace relievo

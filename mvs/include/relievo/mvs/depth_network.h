#pragma once

#include "relievo/core/depth_map.h"
#include "relievo/core/network_tiles.h"
#include "relievo/mvs/lazy_view.h"
#include "relievo/mvs/view_selection.h"

// Applies a multi-view network of docs/models.md to views of any size and depth range.
namespace relievo {

inline constexpr TileLimits kDepthNetworkTileLimits{{448, 32, 32}, {448, 32, 32}};

ModelSignature GetDepthNetworkSignature();

// Returns the depth map of `views[0]` at `pyramid_level`, with its coarser levels. The source views
// follow, best first, and the first four that overlap it are used. The coarsest level searches all
// of `inverse_depth_range`, and each level bounds the search of the next one's tiles.
DepthMap EstimateDepthByNetwork(std::span<const LazyColorView> views,
                                InverseDepthRange inverse_depth_range, int pyramid_level,
                                const InferenceFunction& network,
                                TileLimits tile_limits = kDepthNetworkTileLimits);

}  // namespace relievo

#pragma once

#include "relievo/core/image_size.h"
#include "relievo/core/inference.h"
#include "relievo/core/network_tiles.h"
#include "relievo/stereo/pair.h"

// Applies the stereo networks of docs/models.md to pairs of any size and disparity range.
namespace relievo {

// The leading horizontal margin includes the network's disparity range. A KITTI image is one tile.
inline constexpr TileLimits kPairNetworkTileLimits{{1344, 224, 64}, {576, 64, 64}};
inline constexpr TileLimits kRefinerTileLimits{{2048, 128, 128}, {1024, 128, 128}};

ModelSignature GetPairNetworkSignature();
ModelSignature GetRefinerSignature();

// Like `MatchPair`, by an end-to-end network. Of `options`, it uses the range, the check and the
// filling. The network's own estimates fill the occlusions, so the left-right check runs only if
// filling is disabled.
Disparities MatchPairByNetwork(const GrayImage& left, const GrayImage& right,
                               const PairOptions& options, const InferenceFunction& network,
                               TileLimits tile_limits = kPairNetworkTileLimits);

// Corrects `disparities`, which matching `left` and `right` with `options` gave. Invalid pixels
// stay invalid.
Disparities RefineDisparities(const GrayImage& left, const GrayImage& right,
                              const PairOptions& options, Disparities disparities,
                              const InferenceFunction& refiner,
                              TileLimits tile_limits = kRefinerTileLimits);

}  // namespace relievo

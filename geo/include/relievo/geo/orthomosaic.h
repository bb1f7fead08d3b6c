#pragma once

#include <functional>
#include <vector>

#include "relievo/core/image.h"
#include "relievo/geo/map_plan.h"

namespace relievo {

// Returns the result of `ComputeDsmTile`.
using DsmTileReader = std::function<Image<float>(int tile_index)>;

// Returns one image for each spectral band, registered to the view's original image but at any
// resolution. NaN is no data.
using BandReader = std::function<std::vector<GrayImage>(int view_index)>;

// Samples each pixel of a tile from views in which it is not occluded. Ground that no view
// shows is interpolated from nearby pixels of the tile. Alpha is 0 if there are none, and outside
// the mapped area; otherwise it is 255.
ColorImage ComputeOrthoTile(const MapSource& source, const MapPlan& plan, int tile_index,
                            const DsmTileReader& read_dsm_tile);

// Samples a tile of each of `band_count` spectral bands, without exposure compensation or seam
// leveling. NaN is no data.
std::vector<GrayImage> ComputeBandTiles(const MapSource& source, const MapPlan& plan,
                                        int tile_index, const DsmTileReader& read_dsm_tile,
                                        size_t band_count, const BandReader& read_bands);

}  // namespace relievo

#pragma once

#include <Eigen/Core>
#include <span>

#include "geo/raster/dsm_window.h"
#include "relievo/core/image.h"

// Interpolation of the cells of an orthomosaic tile that are occluded in every view. Sampling a
// view there would repeat the occluder.

namespace relievo {

// Fills `occluded_cells`, which are cells of `window`, from the nearest pixels of `tile` at a
// similar height. No data is a zero alpha in a color tile, and NaN in a band.
void InpaintOccludedCells(const DsmWindow& window, std::span<const Eigen::Vector2i> occluded_cells,
                          ColorImage& tile);
void InpaintOccludedCells(const DsmWindow& window, std::span<const Eigen::Vector2i> occluded_cells,
                          GrayImage& tile);

}  // namespace relievo

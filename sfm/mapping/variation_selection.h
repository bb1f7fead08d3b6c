#pragma once

#include <span>

#include "sfm/mapping/reconstruction.h"

namespace relievo {

// Returns whether the priors allow the variation `parameter_index` of an image to be nonzero.
bool CanVary(const ViewGraph& view_graph, const CameraSet& cameras, int image_index,
             int parameter_index);

// Decides whether the zoom, the principal point, the distortion and the shutter rotation vary
// between the images of a calibration, by how much, and whether there is a readout time. It
// maximizes the marginal likelihood of the linearized residuals of `tracks`, and sets the priors of
// the calibrations. Returns whether they changed enough to need another bundle adjustment.
bool SelectVariations(std::span<const Track> tracks, Reconstruction& reconstruction);

}  // namespace relievo

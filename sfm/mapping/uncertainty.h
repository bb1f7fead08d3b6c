#pragma once

#include <span>

#include "relievo/sfm/model_uncertainty.h"
#include "sfm/mapping/reconstruction.h"
#include "sfm/priors/priors.h"

namespace relievo {

// Returns the standard deviation in pixels with which to weight the observations of `tracks`.
double EstimatePixelStddev(const Reconstruction& reconstruction, std::span<const Track> tracks);

// Returns the uncertainty of a bundle adjustment of `tracks` and `priors`, which may be null.
// Changes no argument.
ModelUncertainty EstimateUncertainty(std::span<Track> tracks, Reconstruction& reconstruction,
                                     Priors* priors = nullptr);

}  // namespace relievo

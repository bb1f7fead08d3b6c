#pragma once

#include <string_view>
#include <vector>

#include "relievo/sfm/sim3.h"
#include "sfm/priors/vertical_prior.h"

namespace relievo {

// Throws, naming `input_name`, if the world x and y axes appear to be swapped. That reflects the
// points, which then fit either poorly or, if they are coplanar, with the model upside down. The
// latter is also what a ceiling looks like, so it is an error only for a probable flight.
// Returns whether both interpretations remain possible.
bool CheckHandedness(std::vector<PointCorrespondence> correspondences, const VerticalPrior& prior,
                     const GravityPrior& gravity, std::string_view input_name);

}  // namespace relievo

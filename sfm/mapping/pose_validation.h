#pragma once

#include <vector>

#include "sfm/mapping/reconstruction.h"

namespace relievo {

// Returns the fraction of the verified matches between registered images that agree with their
// poses.
double ComputeEpipolarInlierRatio(const Reconstruction& reconstruction);

// Returns whether a selected image is unregistered despite strong pairs with 2 registered images.
bool HasRegistrableImage(const ViewGraph& view_graph, const std::vector<bool>& is_registered,
                         const std::vector<bool>& is_selected);

}  // namespace relievo

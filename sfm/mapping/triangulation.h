#pragma once

#include <vector>

#include "sfm/mapping/reconstruction.h"

namespace relievo {

// Robustly triangulates each of `tracks`, and removes its observations that are in unregistered
// images or exceed `max_error_px`. Removes tracks with a triangulation angle below 1 degree.
void TriangulateTracks(const Reconstruction& reconstruction, double max_error_px,
                       std::vector<Track>& tracks);

}  // namespace relievo

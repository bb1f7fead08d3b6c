#pragma once

#include <vector>

#include "sfm/mapping/reconstruction.h"

namespace relievo {

// Returns the triangulated tracks whose distance agrees with that of nearby longer tracks in their
// images. A false match along an epipolar line, as between the windows of a facade, has a small
// residual and a wrong depth, and so a large leverage on the poses.
std::vector<Track> SelectTracksWithDepthSupport(const Reconstruction& reconstruction);

}  // namespace relievo

#pragma once

#include "relievo/core/sparse_model.h"
#include "relievo/synth/scene.h"

namespace relievo {

// Adds up to `points_per_image` exact points of `scene` for each image of `model`, with a keypoint
// in every image that sees them.
void AddTiePoints(const SyntheticScene& scene, int points_per_image, SparseModel& model);

}  // namespace relievo

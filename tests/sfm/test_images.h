#pragma once

#include "relievo/synth/trajectory.h"

namespace relievo {

// Renders image `image_id` of the default trajectory in the synthetic courtyard scene, at
// 320 x 240 px.
inline ColorImage RenderCourtyardImage(uint32_t scene_seed, int image_id) {
  return RenderImage(SyntheticScene({.seed = scene_seed}),
                     GenerateTrajectory({.width = 320, .height = 240}), image_id)
      .color_image;
}

}  // namespace relievo

#pragma once

#include "relievo/core/image_size.h"
#include "sfm/features/corner_tracker.h"

namespace relievo {

// Returns the change of view from `keyframe` to `frame`, as a multiple of the largest that is
// allowed between keyframes. The tracks are in images of `size`.
double ComputeViewChange(const TrackPositions& keyframe, const TrackPositions& frame,
                         ImageSize size, bool is_equirectangular);

}  // namespace relievo

#pragma once

#include "mvs/src/shading_correlator.h"

namespace relievo {

// The sweep propagates the depth of a silhouette into a plain background, such as the sky, and does
// so consistently in all views. Removes from `depth_map`, which must have a coarser level, the
// depths of large plain regions at the border of `image` and of openings with their color. A region
// that the finest level matches is kept, as are the depths that the shading in `views` confirms.
// `inverse_depth_step` moves a correspondence by 1 px at full resolution.
void RemoveBackgroundDepths(const ColorImage& image, const CellViews& views,
                            float inverse_depth_step, DepthMap& depth_map);

}  // namespace relievo

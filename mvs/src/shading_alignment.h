#pragma once

#include <Eigen/Core>
#include <optional>

#include "mvs/src/shading_correlator.h"
#include "mvs/src/textureless_regions.h"

namespace relievo {

// Returns `plane` refined to align the shading of `region` in `views`, or nullopt if the shading
// does not confirm `plane`. `inverse_depth_step` moves a correspondence by 1 px at full resolution.
std::optional<Eigen::Vector3f> AlignPlaneToShading(const CellViews& views,
                                                   const TexturelessRegion& region,
                                                   Eigen::Vector3f plane, float inverse_depth_step);

}  // namespace relievo

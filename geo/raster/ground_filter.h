#pragma once

#include "relievo/core/image.h"
#include "relievo/geo/ground_filter_options.h"

namespace relievo {

struct GroundModel {
  Image<float> heights;  // Of the bare earth; interpolated under objects and in holes.
  // How far bare earth within a cell may differ from `heights`, due to the slope and curvature that
  // the grid does not resolve. It is 0 where `heights` is interpolated.
  Image<float> reliefs;
};

// Removes the objects from `heights`, in which NaN is no data. At least one height must be valid.
GroundModel EstimateGround(const Image<float>& heights, double cell_size_m,
                           const GroundFilterOptions& options);

}  // namespace relievo

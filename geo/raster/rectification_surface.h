#pragma once

#include <Eigen/Geometry>

#include "relievo/core/image.h"
#include "relievo/geo/map_plan.h"

// The surface onto which the orthomosaic is projected. It differs from the DSM where the errors of
// the DSM would tear the images.

namespace relievo {

// Returns `plan.max_heights` with the canopy replaced by a smooth surface that joins the ground at
// a limited slope. That surface neither occludes itself nor stretches an image.
Image<float> ComputeCoarseRectificationHeights(const MapPlan& plan);

// Returns the rectification surface over `dsm`, which is the window `box` of the DSM grid.
Image<float> ComputeRectificationHeights(const MapPlan& plan, const Eigen::AlignedBox2i& box,
                                         Image<float> dsm);

}  // namespace relievo

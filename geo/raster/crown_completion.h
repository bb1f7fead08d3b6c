#pragma once

#include <Eigen/Geometry>

#include "relievo/core/image.h"
#include "relievo/geo/map_plan.h"

namespace relievo {

// Extends the measured fragments of tree crowns sideways, through the space that no depth map shows
// to be empty. Foliage in the wind matches only in patches, but it hides the ground in every view.
// Sets `inferred_crown_heights` of `plan`, and updates `max_heights` and `surface_classes`.
void CompleteCrowns(const MapSource& source, MapPlan& plan);

// Raises `dsm`, which is the window `box` of the DSM grid, to the inferred crowns.
void AddInferredCrowns(const MapPlan& plan, const Eigen::AlignedBox2i& box, Image<float>& dsm);

}  // namespace relievo

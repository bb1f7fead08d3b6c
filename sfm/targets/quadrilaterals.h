#pragma once

#include <Eigen/Core>
#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "sfm/targets/target_pyramid.h"

namespace relievo {

// The corners are clockwise as the image is displayed.
using Quadrilateral = std::array<Eigen::Vector2d, 4>;

double ComputeMeanSideLength(const Quadrilateral& corners);

// Returns the homography that maps the unit square to `corners`.
Eigen::Matrix3d ComputeImageFromSquare(const Quadrilateral& corners);

// Returns the approximate outlines, in the coordinates of `image`, of the convex quadrilaterals
// whose border is at least `min_contrast` gray levels darker than the local mean.
std::vector<Quadrilateral> FindDarkQuadrilaterals(const Image<uint8_t>& image, int min_contrast);

// Fits the sides of `corners` to the edges of a dark quadrilateral, to sub-pixel accuracy.
std::optional<Quadrilateral> RefineQuadrilateral(TargetPyramid& pyramid, Quadrilateral corners);

}  // namespace relievo

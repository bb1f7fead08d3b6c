#pragma once

#include <Eigen/Geometry>
#include <optional>
#include <vector>

#include "sfm/mapping/relative_pose.h"

namespace relievo {

// Returns the cam_from_world rotation of each image in the largest connected component of `edges`,
// and nullopt for all other images. Removes from `edges` the outliers and the other components.
std::vector<std::optional<Eigen::Quaterniond>> AverageRotations(
    int image_count, std::vector<RelativePoseEdge>& edges);

}  // namespace relievo

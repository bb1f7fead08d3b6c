#pragma once

#include <optional>
#include <vector>

#include "sfm/mapping/reconstruction.h"

namespace relievo {

// An image pair with a calibrated relative pose.
struct RelativePoseEdge {
  int image_index1, image_index2;
  Pose cam2_from_cam1;
  std::vector<FeatureMatch> inlier_matches;
  bool is_pure_rotation = false;  // The translation is then undefined.
  bool is_from_rig = false;       // The pose is then exact, and there are no matches.
};

// Estimates the relative pose from the essential matrix and, for a planar pair, the homography.
// Returns nullopt if no candidate pose has enough inliers.
std::optional<RelativePoseEdge> EstimateRelativePose(const Reconstruction& reconstruction,
                                                     const ViewGraphPair& pair);

// Returns an edge with the matches of `pair` that are within `max_error_px` of `cam2_from_cam1`.
RelativePoseEdge CreateEdgeFromPose(const Reconstruction& reconstruction, const ViewGraphPair& pair,
                                    const Pose& cam2_from_cam1, double max_error_px);

}  // namespace relievo

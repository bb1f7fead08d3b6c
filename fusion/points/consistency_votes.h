#pragma once

#include "relievo/core/depth_map.h"
#include "relievo/core/view.h"

namespace relievo {

// Per-pixel sums over the source views. All but `inlier_count` are weighted by source confidence.
struct ConsistencySums {
  PaddedImage<float> net_support;  // Inliers add to it, and conflicts subtract from it.
  PaddedImage<float> inlier_weight;
  PaddedImage<float> relative_depth_correction;
  PaddedImage<float> squared_residual;  // In squared pixel footprints.
  PaddedImage<float> squared_sine;      // Of the triangulation angle.
  PaddedImage<float> inlier_count;
};

// Checks one pyramid level of a depth map against the same level of its source views.
class ConsistencyVotes {
 public:
  // `threshold_footprints` is the inlier threshold. `depth_map` must outlive this object.
  ConsistencyVotes(const View& view, float threshold_footprints, DepthMap& depth_map);

  void AddSource(const View& source_view, const DepthMap& source);

  // Invalidates the outliers of the depth map, moves its inliers to the mean of the consistent
  // views, and sets their confidence, view count and standard deviation.
  void ApplyVotes();

 private:
  View view_;
  float threshold_footprints_;
  DepthMap* depth_map_;
  ConsistencySums sums_;
};

}  // namespace relievo

#pragma once

#include "relievo/core/depth_map.h"
#include "relievo/core/view.h"

namespace relievo {

// Per-pixel sums over the views that overlap a reference view.
struct ReconciliationSums {
  explicit ReconciliationSums(const PinholeCamera& camera);

  // Both maps have standard deviations. `is_source_preferred` decides between equal ones.
  void AddView(const View& reference_view, const DepthMap& reference, const View& source_view,
               const DepthMap& source, bool is_source_preferred);

  PaddedImage<float> compared_count;  // Views with a depth at the projection of the point.
  // Of the consistent views, weighted by inverse variance. The reference pixel has the weight 1.
  PaddedImage<float> inlier_weight, relative_depth_correction;
  // The consistent views and those that see through the point, weighted by relative precision.
  PaddedImage<float> support, conflict;
  PaddedImage<float> better_view_count;  // Views that measure the same surface more precisely.
};

}  // namespace relievo

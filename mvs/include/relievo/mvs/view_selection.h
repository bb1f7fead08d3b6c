#pragma once

#include <Eigen/Core>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "relievo/core/sparse_model.h"
#include "relievo/core/view.h"

namespace relievo {

// Source views selected per reference view. The geometric consistency check uses all of them.
inline constexpr int kSelectedSourceCount = 10;
// The number of highest-ranked source views that depth estimation uses.
inline constexpr size_t kMatchedSourceCount = 6;

struct TiePoint {
  Eigen::Vector3d position;
  std::vector<int> view_indices;  // The views that observe the point.
};

// Returns the points of `model` that at least 2 of `image_ids` observe. A view index is an index
// into `views` and `image_ids`. Of several views of one image, those whose frustum contains a point
// observe it.
std::vector<TiePoint> ExtractTiePoints(const SparseModel& model, std::span<const View> views,
                                       std::span<const uint32_t> image_ids);

// Inverse depths along the z axis of a view. The minimum is always 0, a point at infinity.
struct InverseDepthRange {
  float median = 0;
  float max = 0;
};

struct ViewSelection {
  std::vector<int> source_indices;  // Best first. Empty if no view overlaps the reference view.
  InverseDepthRange inverse_depth_range;
};

// Returns one selection for each of `views`. Ranks source views greedily by shared `tie_points`,
// triangulation angle and scale ratio, favoring points that earlier choices left uncovered.
std::vector<ViewSelection> SelectSourceViews(std::span<const View> views,
                                             std::span<const TiePoint> tie_points,
                                             int max_source_count = kSelectedSourceCount);

// For a reference view without tie points: selects nearby cameras with a similar viewing direction,
// and the whole inverse depth range that their baselines can measure.
ViewSelection SelectSourceViewsByPose(std::span<const View> views, int reference_index);

// Returns the first `kMatchedSourceCount` source views of `selection`, or all if there are fewer.
std::span<const int> GetMatchedSourceIndices(const ViewSelection& selection);

// Throws if none of `selections` has a source view.
void CheckViewsOverlap(std::span<const ViewSelection> selections);

}  // namespace relievo

#include "sfm/mapping/calibration_subset.h"

#include <algorithm>
#include <cmath>

namespace relievo {

ViewGraph SelectCalibrationSubset(const ViewGraph& view_graph, int max_image_count) {
  ViewGraph subgraph{.cameras = view_graph.cameras, .rig_sensors = view_graph.rig_sensors};
  // The square root favors many edges over a single strong one, e.g. between duplicate images.
  const auto compute_edge_weight = [](const ViewGraphPair& pair) {
    return std::sqrt(pair.geometry.inlier_matches.size());
  };
  // An image's score is its edge weight to the subset. Its weighted degree breaks ties.
  std::vector<double> scores(view_graph.images.size());
  for (const ViewGraphPair& pair : view_graph.pairs) {
    for (const int image_index : {pair.image_index1, pair.image_index2})
      scores[image_index] += 1e-6 * compute_edge_weight(pair);
  }
  for (int image_count = 0; image_count < max_image_count; ++image_count) {
    const auto best_index = std::ranges::max_element(scores) - scores.begin();
    if (scores[best_index] <= 0) break;
    scores[best_index] = -INFINITY;
    for (const ViewGraphPair& pair : view_graph.pairs) {
      if (pair.image_index1 == best_index || pair.image_index2 == best_index)
        scores[pair.image_index1 + pair.image_index2 - best_index] += compute_edge_weight(pair);
    }
  }
  std::vector<int> subgraph_indices(view_graph.images.size(), -1);
  for (size_t i = 0; i < scores.size(); ++i) {
    if (!std::isinf(scores[i])) continue;
    subgraph_indices[i] = static_cast<int>(subgraph.images.size());
    // The subset has gaps, so its timestamps would give wrong velocities.
    subgraph.images.emplace_back(view_graph.images[i]).timestamp_s.reset();
  }
  for (const ViewGraphPair& pair : view_graph.pairs) {
    const int index1 = subgraph_indices[pair.image_index1],
              index2 = subgraph_indices[pair.image_index2];
    if (index1 >= 0 && index2 >= 0) subgraph.pairs.push_back({index1, index2, pair.geometry});
  }
  return subgraph;
}

}  // namespace relievo

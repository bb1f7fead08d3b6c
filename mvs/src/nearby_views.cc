#include "mvs/src/nearby_views.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace relievo {

std::vector<int> FindNearbyViews(std::span<const View> views, const View& reference,
                                 size_t max_count) {
  const auto get_optical_axis = [](const View& view) -> Eigen::Vector3d {
    return view.cam_from_world.rotation.conjugate() * Eigen::Vector3d::UnitZ();
  };
  const Eigen::Vector3d reference_axis = get_optical_axis(reference);
  std::vector<std::pair<double, int>> distances_and_indices;
  for (int i = 0; i < std::ssize(views); ++i) {
    if (get_optical_axis(views[i]).dot(reference_axis) < std::cos(70 * kRadiansPerDegree)) continue;
    distances_and_indices.emplace_back(
        (views[i].cam_from_world.Center() - reference.cam_from_world.Center()).norm(), i);
  }
  std::vector<int> indices(std::min(max_count, distances_and_indices.size()));
  std::ranges::partial_sort(distances_and_indices,
                            distances_and_indices.begin() + std::ssize(indices));
  for (size_t i = 0; i < indices.size(); ++i) indices[i] = distances_and_indices[i].second;
  return indices;
}

}  // namespace relievo

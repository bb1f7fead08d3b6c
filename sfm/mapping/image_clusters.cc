#include "sfm/mapping/image_clusters.h"

#include <algorithm>
#include <map>
#include <ranges>

namespace relievo {
namespace {

// Grows one cluster after the other, by the image that shares the most tracks with it. An image
// without observations gets -1.
std::vector<int> AssignClusterIndices(std::span<const Track> tracks, int image_count,
                                      int max_cluster_size) {
  std::vector<std::map<int, int>> shared_track_counts(image_count);
  for (const Track& track : tracks) {
    for (const auto& [first, second] :
         std::views::cartesian_product(track.observations, track.observations))
      ++shared_track_counts[first.image_index][second.image_index];
  }
  const auto observed_count = static_cast<int>(std::ranges::count_if(
      shared_track_counts, [](const auto& counts) { return !counts.empty(); }));
  const int cluster_count = std::max(1, (observed_count + max_cluster_size - 1) / max_cluster_size);
  const int cluster_size = (observed_count + cluster_count - 1) / cluster_count;
  std::vector<int> cluster_indices(image_count, -1);
  for (int seed_index = 0, cluster_index = 0; seed_index < image_count; ++seed_index) {
    if (cluster_indices[seed_index] >= 0 || shared_track_counts[seed_index].empty()) continue;
    std::map<int, int> scores = {{seed_index, 0}};
    for (int size = 0; size < cluster_size && !scores.empty(); ++size) {
      const auto best =
          std::ranges::max_element(scores, {}, [](const auto& entry) { return entry.second; });
      const int image_index = scores.extract(best).key();
      cluster_indices[image_index] = cluster_index;
      for (const auto [neighbor_index, count] : shared_track_counts[image_index]) {
        if (cluster_indices[neighbor_index] < 0) scores[neighbor_index] += count;
      }
    }
    ++cluster_index;
  }
  return cluster_indices;
}

}  // namespace

std::vector<std::vector<Track>> SplitTracksByImageCluster(std::span<const Track> tracks,
                                                          int image_count, int max_cluster_size) {
  const std::vector<int> cluster_indices =
      AssignClusterIndices(tracks, image_count, max_cluster_size);
  std::map<int, std::vector<Track>> clusters;
  for (const Track& track : tracks) {
    std::map<int, std::vector<Observation>> parts;
    for (const Observation observation : track.observations)
      parts[cluster_indices[observation.image_index]].push_back(observation);
    for (auto& [cluster_index, observations] : parts) {
      if (observations.size() >= 2)
        clusters[cluster_index].push_back({std::move(observations), track.position});
    }
  }
  return {std::from_range, clusters | std::views::values | std::views::as_rvalue};
}

}  // namespace relievo

#include "sfm/mapping/tracks.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <tuple>
#include <utility>

#include "relievo/core/hash.h"
#include "relievo/core/union_find.h"

namespace relievo {

std::vector<Track> BuildTracks(const ViewGraph& view_graph,
                               std::span<const RelativePoseEdge> edges) {
  std::vector<bool> has_edge(view_graph.images.size());
  for (const RelativePoseEdge& edge : edges)
    has_edge[edge.image_index1] = has_edge[edge.image_index2] = true;
  // Each keypoint is a node, numbered from the node offset of its image.
  std::vector<uint32_t> node_offsets;
  std::vector<int> image_by_node;
  for (int image_index = 0; image_index < std::ssize(view_graph.images); ++image_index) {
    node_offsets.push_back(image_by_node.size());
    if (has_edge[image_index])
      image_by_node.insert(image_by_node.end(), view_graph.images[image_index].keypoints.size(),
                           image_index);
  }
  UnionFind node_sets(image_by_node.size());
  std::vector<uint32_t> next_node(image_by_node.size());  // Each track is a circular linked list.
  std::iota(next_node.begin(), next_node.end(), 0U);
  const auto for_each_track_node = [&](uint32_t start_node, const auto& visit_node) {
    visit_node(start_node);
    for (uint32_t node = next_node[start_node]; node != start_node; node = next_node[node])
      visit_node(node);
  };

  std::vector<const RelativePoseEdge*> sorted_edges;
  for (const RelativePoseEdge& edge : edges) sorted_edges.push_back(&edge);
  std::ranges::stable_sort(sorted_edges, std::greater(), [](const RelativePoseEdge* edge) {
    return edge->inlier_matches.size();
  });
  // An entry equals `generation` if its image observes the track of `node1`. Incrementing
  // `generation` clears this set in constant time.
  std::vector<size_t> image_generations(view_graph.images.size());
  size_t generation = 0;
  for (const RelativePoseEdge* edge : sorted_edges) {
    for (const FeatureMatch match : edge->inlier_matches) {
      const uint32_t node1 = node_offsets[edge->image_index1] + match.index1,
                     node2 = node_offsets[edge->image_index2] + match.index2;
      if (node_sets.Find(node1) == node_sets.Find(node2)) continue;
      ++generation;
      bool has_common_image = false;
      for_each_track_node(
          node1, [&](uint32_t node) { image_generations[image_by_node[node]] = generation; });
      for_each_track_node(node2, [&](uint32_t node) {
        has_common_image = has_common_image || image_generations[image_by_node[node]] == generation;
      });
      if (has_common_image) continue;
      node_sets.Union(node1, node2);
      std::swap(next_node[node1], next_node[node2]);
    }
  }

  std::vector<Track> tracks;
  for (uint32_t root_node = 0; root_node < next_node.size(); ++root_node) {
    if (next_node[root_node] == root_node || node_sets.Find(root_node) != root_node) continue;
    std::vector<Observation>& observations = tracks.emplace_back().observations;
    for_each_track_node(root_node, [&](uint32_t node) {
      observations.push_back(
          {image_by_node[node], static_cast<int>(node - node_offsets[image_by_node[node]])});
    });
  }
  return tracks;
}

std::vector<Track> SelectTracks(const ViewGraph& view_graph, std::span<const Track> tracks,
                                int tracks_per_image) {
  constexpr int kGridSize = 6;
  // Tracks above this length rank equally, because further observations increase the solver time
  // more than the accuracy.
  constexpr size_t kMaxRankedTrackLength = 6;
  // Eliminating a point in the Schur complement is quadratic in its track length.
  constexpr size_t kMaxTrackLength = 12;
  std::vector<std::tuple<size_t, uint32_t, uint32_t>> ranking(tracks.size());
  for (uint32_t i = 0; i < tracks.size(); ++i)
    ranking[i] = {std::min(tracks[i].observations.size(), kMaxRankedTrackLength), HashUint32(i), i};
  std::ranges::sort(ranking, std::greater());

  std::vector<int> cell_track_counts(view_graph.images.size() * kGridSize * kGridSize),
      image_track_counts(view_graph.images.size());
  const auto get_cell_track_count = [&](Observation observation) -> int& {
    const ViewGraphImage& image = view_graph.images[observation.image_index];
    const FeatureKeypoint& keypoint = image.keypoints[observation.keypoint_index];
    const int row = kGridSize * static_cast<int>(keypoint.y) / image.height,
              column = kGridSize * static_cast<int>(keypoint.x) / image.width;
    return cell_track_counts[(observation.image_index * kGridSize + row) * kGridSize + column];
  };
  std::vector<Track> selected_tracks;
  std::vector<bool> is_selected(tracks.size());
  const auto select_tracks_if = [&](const auto& is_below_quota) {
    for (const auto& [length, hash, track_index] : ranking) {
      if (is_selected[track_index] ||
          std::ranges::none_of(tracks[track_index].observations, is_below_quota))
        continue;
      is_selected[track_index] = true;
      std::vector<Observation>& observations =
          selected_tracks.emplace_back(tracks[track_index]).observations;
      if (observations.size() > kMaxTrackLength) {
        std::ranges::sort(observations, {}, [&](Observation observation) {
          return std::pair(!is_below_quota(observation),
                           HashUint32(hash + observation.image_index));
        });
        observations.resize(kMaxTrackLength);
      }
      for (const Observation observation : observations) {
        ++get_cell_track_count(observation);
        ++image_track_counts[observation.image_index];
      }
    }
  };
  select_tracks_if([&](Observation observation) {
    return get_cell_track_count(observation) * kGridSize * kGridSize < tracks_per_image;
  });
  select_tracks_if([&](Observation observation) {
    return image_track_counts[observation.image_index] < tracks_per_image;
  });
  return selected_tracks;
}

}  // namespace relievo

#include "relievo/sfm/pair_generator.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <tuple>
#include <utility>

#include "relievo/core/parallel.h"
#include "relievo/core/union_find.h"

namespace relievo {
namespace {

// Returns, for each two sensors of a rig, their image pairs in all frames.
std::vector<std::vector<ImagePair>> GroupPairsBySensors(
    std::span<const std::optional<RigSlot>> rig_slots) {
  std::map<int, std::vector<int>> images_by_frame;
  std::map<std::pair<int, int>, std::vector<ImagePair>> pairs_by_sensors;
  for (int image_index = 0; image_index < std::ssize(rig_slots); ++image_index) {
    if (!rig_slots[image_index]) continue;
    const auto [frame_index, sensor_index] = *rig_slots[image_index];
    for (const int other_index : images_by_frame[frame_index]) {
      pairs_by_sensors[std::minmax(sensor_index, rig_slots[other_index]->sensor_index)]
          .emplace_back(other_index, image_index);
    }
    images_by_frame[frame_index].push_back(image_index);
  }
  return pairs_by_sensors | std::views::values | std::ranges::to<std::vector>();
}

}  // namespace

PairGenerator::PairGenerator(std::span<const std::optional<Eigen::Vector3d>> positions_m,
                             std::vector<std::vector<int>> retrieval_ranking,
                             std::vector<std::optional<RigSlot>> rig_slots)
    : image_count_(static_cast<int>(positions_m.size())),
      rig_slots_(std::move(rig_slots)),
      retrieval_ranking_(std::move(retrieval_ranking)),
      spatial_ranking_(image_count_),
      paired_images_(image_count_),
      verified_neighbors_(image_count_) {
  ParallelFor(image_count_, [&](int image_index) {
    if (!positions_m[image_index]) return;
    // The images of a rig's frame share a position. The more similar ones are ranked first.
    std::vector<int> retrieval_ranks(image_count_, kMaxNeighborCount);
    if (!retrieval_ranking_.empty()) {
      for (int rank = 0; const int neighbor_index : retrieval_ranking_[image_index])
        retrieval_ranks[neighbor_index] = rank++;
    }
    // The squared distance, the retrieval rank, the index offset and the image index.
    std::vector<std::tuple<double, int, int, int>> candidates;
    for (int neighbor_index = 0; neighbor_index < image_count_; ++neighbor_index) {
      if (neighbor_index != image_index && positions_m[neighbor_index]) {
        candidates.emplace_back(
            (*positions_m[neighbor_index] - *positions_m[image_index]).squaredNorm(),
            retrieval_ranks[neighbor_index], std::abs(neighbor_index - image_index),
            neighbor_index);
      }
    }
    const auto sorted_end =
        candidates.begin() + std::min<ptrdiff_t>(kMaxNeighborCount, std::ssize(candidates));
    std::ranges::partial_sort(candidates, sorted_end);
    for (auto candidate = candidates.begin(); candidate != sorted_end; ++candidate)
      spatial_ranking_[image_index].push_back(std::get<3>(*candidate));
  });
}

void PairGenerator::AddPair(int image_index, int neighbor_index) {
  if (neighbor_index >= image_count_ || neighbor_index == image_index ||
      std::ranges::contains(paired_images_[image_index], neighbor_index))
    return;
  paired_images_[image_index].push_back(neighbor_index);
  paired_images_[neighbor_index].push_back(image_index);
  pending_pairs_.emplace_back(std::minmax(image_index, neighbor_index));
}

void PairGenerator::AddNeighborPairs(int image_index, size_t neighbor_count) {
  for (const std::vector<int>* ranking :
       {&retrieval_ranking_[image_index], &spatial_ranking_[image_index]}) {
    for (size_t i = 0; i < std::min(neighbor_count, ranking->size()); ++i)
      AddPair(image_index, (*ranking)[i]);
  }
}

void PairGenerator::AddTransitivePairs(int image_index) {
  constexpr size_t kMaxNewPairCount = 3;
  constexpr size_t kSufficientNeighborCount = 12;
  if (verified_neighbors_[image_index].size() >= kSufficientNeighborCount) return;
  // A candidate's score sums, over all two-edge paths to it, the smaller of the two inlier counts.
  std::map<int, size_t> candidate_scores;
  for (const auto& [inlier_count1, intermediate_index] : verified_neighbors_[image_index]) {
    for (const auto& [inlier_count2, candidate_index] : verified_neighbors_[intermediate_index]) {
      if (candidate_index != image_index)
        candidate_scores[candidate_index] += std::min(inlier_count1, inlier_count2);
    }
  }
  for (const int paired_index : paired_images_[image_index]) candidate_scores.erase(paired_index);
  for (size_t i = 0; i < kMaxNewPairCount && !candidate_scores.empty(); ++i) {
    const auto best_candidate = std::ranges::max_element(
        candidate_scores, {}, [](const auto& entry) { return entry.second; });
    AddPair(image_index, best_candidate->first);
    candidate_scores.erase(best_candidate);
  }
}

// Adds the consecutive images of each sensor, and tests each two sensors for overlap in a few
// frames.
void PairGenerator::AddInitialRigPairs() {
  constexpr size_t kTestFrameCount = 3;
  std::map<int, int> previous_image_by_sensor;
  for (int image_index = 0; image_index < std::ssize(rig_slots_); ++image_index) {
    if (!rig_slots_[image_index]) continue;
    int& previous_index =
        previous_image_by_sensor.try_emplace(rig_slots_[image_index]->sensor_index, image_index)
            .first->second;
    AddPair(std::exchange(previous_index, image_index), image_index);
  }
  for (const std::vector<ImagePair>& pairs : GroupPairsBySensors(rig_slots_)) {
    for (size_t i = 0; i < kTestFrameCount; ++i) {
      const auto [index1, index2] = pairs[(2 * i + 1) * pairs.size() / (2 * kTestFrameCount)];
      AddPair(index1, index2);
    }
  }
}

// Two sensors that overlap in one frame do so in all. Retrieval omits most of these pairs, since
// the images of the same sensor are more similar.
void PairGenerator::AddOverlappingSensorPairs() {
  const auto is_verified = [&](ImagePair pair) {
    return std::ranges::contains(verified_neighbors_[pair.first], pair.second,
                                 &VerifiedNeighbor::image_index);
  };
  for (const std::vector<ImagePair>& pairs : GroupPairsBySensors(rig_slots_)) {
    if (std::ranges::none_of(pairs, is_verified)) continue;
    for (const auto& [index1, index2] : pairs) AddPair(index1, index2);
  }
}

// An image is weakly connected if it has fewer than 3 strong edges, or lies outside the largest
// connected component of the strong edges. A strong edge has at least `kMinStrongEdgeInlierCount`
// inliers.
std::vector<bool> PairGenerator::FindWeaklyConnectedImages() const {
  constexpr size_t kMinStrongEdgeInlierCount = 30;
  UnionFind components(image_count_);
  std::vector<int> strong_edge_counts(image_count_);
  for (int image_index = 0; image_index < image_count_; ++image_index) {
    for (const auto& [inlier_count, neighbor_index] : verified_neighbors_[image_index]) {
      if (inlier_count < kMinStrongEdgeInlierCount) continue;
      components.Union(image_index, neighbor_index);
      ++strong_edge_counts[image_index];
    }
  }
  const std::vector<bool> is_in_largest_component = components.ComputeLargestSetMask();
  std::vector<bool> is_weakly_connected(image_count_);
  for (int image_index = 0; image_index < image_count_; ++image_index) {
    is_weakly_connected[image_index] =
        strong_edge_counts[image_index] < 3 || !is_in_largest_component[image_index];
  }
  return is_weakly_connected;
}

std::vector<ImagePair> PairGenerator::GenerateNextPairs() {
  constexpr size_t kInitialNeighborCount = 7;
  for (; pending_pairs_.empty() && round_index_ < 4; ++round_index_) {
    const std::vector<bool> is_weakly_connected = FindWeaklyConnectedImages();
    for (int image_index = 0; image_index < image_count_; ++image_index) {
      if (image_count_ <= kMaxExhaustiveImageCount) {
        for (int neighbor_index = image_index + 1; neighbor_index < image_count_; ++neighbor_index)
          AddPair(image_index, neighbor_index);
      } else if (round_index_ == 0) {
        for (const int offset : {1, 2}) AddPair(image_index, image_index + offset);
        AddNeighborPairs(image_index, kInitialNeighborCount);
      } else if (round_index_ == 1) {
        AddTransitivePairs(image_index);
      } else if (is_weakly_connected[image_index]) {
        AddNeighborPairs(image_index,
                         round_index_ == 2 ? kMaxNeighborCount / 3 : kMaxNeighborCount);
      }
    }
    if (round_index_ == 0) AddInitialRigPairs();
    if (round_index_ == 1) AddOverlappingSensorPairs();
  }
  std::ranges::sort(pending_pairs_);
  return std::exchange(pending_pairs_, {});
}

void PairGenerator::RecordInlierCount(ImagePair pair, size_t inlier_count) {
  if (inlier_count == 0) return;
  verified_neighbors_[pair.first].push_back({inlier_count, pair.second});
  verified_neighbors_[pair.second].push_back({inlier_count, pair.first});
}

}  // namespace relievo

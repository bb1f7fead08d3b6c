#pragma once

#include <Eigen/Core>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace relievo {

using ImagePair = std::pair<int, int>;  // Image indices, with first < second.

// Up to this number of images, matching is exhaustive.
inline constexpr int kMaxExhaustiveImageCount = 32;
// The maximum number of retrieval neighbors, and of spatial neighbors, used per image.
inline constexpr int kMaxNeighborCount = 60;

// The position of an image in a rig. Both indices are unique over all rigs.
struct RigSlot {
  int frame_index;
  int sensor_index;
};

// Generates image pairs to match, in rounds, so that the pair count is linear in the image count.
// Images are indexed in capture order.
class PairGenerator {
 public:
  // `positions_m` has one entry per image, unset if the position is unknown. `retrieval_ranking`
  // is the result of `ComputeRetrievalRanking`; it is unused if matching is exhaustive. `rig_slots`
  // has one entry per image, or none if there is no rig.
  PairGenerator(std::span<const std::optional<Eigen::Vector3d>> positions_m,
                std::vector<std::vector<int>> retrieval_ranking,
                std::vector<std::optional<RigSlot>> rig_slots = {});

  // Returns the new pairs of the next round, or none after the last round. The rounds are:
  // sequential, spatial and retrieval neighbors; transitive pairs and the overlapping sensors of a
  // rig; then more neighbors for weakly connected images.
  std::vector<ImagePair> GenerateNextPairs();

  // Records the result of geometric verification for a generated `pair`.
  void RecordInlierCount(ImagePair pair, size_t inlier_count);

 private:
  struct VerifiedNeighbor {
    size_t inlier_count;
    int image_index;
  };

  void AddNeighborPairs(int image_index, size_t neighbor_count);
  void AddTransitivePairs(int image_index);
  void AddInitialRigPairs();
  void AddOverlappingSensorPairs();
  void AddPair(int image_index, int neighbor_index);
  std::vector<bool> FindWeaklyConnectedImages() const;

  int image_count_;
  std::vector<std::optional<RigSlot>> rig_slots_;
  std::vector<std::vector<int>> retrieval_ranking_, spatial_ranking_;
  std::vector<std::vector<int>> paired_images_;  // Per image, over all rounds.
  std::vector<std::vector<VerifiedNeighbor>> verified_neighbors_;
  std::vector<ImagePair> pending_pairs_;
  int round_index_ = 0;
};

}  // namespace relievo

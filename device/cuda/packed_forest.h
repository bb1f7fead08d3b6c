#pragma once

#include <array>
#include <vector>

#include "device/cuda/packed.h"
#include "relievo/stereo/forest.h"

namespace relievo {

// A forest laid out for evaluation by one warp on 32 pixels. Each lane evaluates a quarter of the
// trees on 4 pixels, whose features are the 4 bytes of a word.
class PackedForest {
 public:
  PackedForest() = default;
  explicit PackedForest(const Forest& forest) : bias_(forest.bias) {
    std::vector<PackedTree> trees((forest.trees.size() + kTreeGroupCount) / kTreeGroupCount *
                                  kTreeGroupCount);
    for (size_t i = 0; i < forest.trees.size(); ++i) {
      const ObliviousTree& tree = forest.trees[i];
      for (int depth = 0; depth < ObliviousTree::kDepth; ++depth) {
        trees[i].splits[depth] = {tree.features[depth] * uint32_t{sizeof(FeatureRow)},
                                  (255U - tree.thresholds[depth]) * 0x01010101};
      }
      trees[i].leaves = tree.leaves;
    }
    tree_count_ = static_cast<int>((forest.trees.size() + kTreeGroupCount - 1) / kTreeGroupCount *
                                   kTreeGroupCount);
    trees_ = static_cast<const PackedTree*>(
        Stream::GetCurrent().GetOrUploadConstant(trees.data(), trees.size() * sizeof(PackedTree)));
  }

  // Returns the score of the calling lane's pixel. All lanes of the warp must call it, and
  // `features` must be in shared memory.
  __device__ int ComputeScore(const FeatureRow* features) const {
    constexpr int kLanesPerGroup = kWarpSize / kTreeGroupCount;
    const auto* lane_features =
        reinterpret_cast<const uint8_t*>(features) + GetLaneIndex() % kLanesPerGroup * 4;
    uint32_t sums[4] = {};
#pragma unroll 2
    for (int tree_index = GetLaneIndex() / kLanesPerGroup; tree_index < tree_count_;
         tree_index += kTreeGroupCount) {
      const Splits splits = trees_[tree_index].splits;
      uint32_t leaf_indices = 0;
#pragma unroll
      for (int depth = 0; depth < ObliviousTree::kDepth; ++depth) {
        const uint32_t values =
            WordVector<1>::Load(lane_features + splits[depth].feature_offset).words[0];
        const uint32_t complement = splits[depth].threshold_complement;
        // feature > threshold if and only if feature + (255 - threshold) carries out of its byte.
        const uint32_t low_bits_sum = (values & 0x7f7f7f7f) + (complement & 0x7f7f7f7f);
        const uint32_t carry = (values & complement) | (low_bits_sum & (values | complement));
        leaf_indices += (carry & 0x80808080) >> (8 - ObliviousTree::kDepth + depth);
      }
#pragma unroll
      for (int i = 0; i < 4; ++i)
        sums[i] += trees_[tree_index].leaves[__byte_perm(leaf_indices, 0, 0x4440 + i)];
    }
    uint32_t sum_pairs[2] = {sums[0] | sums[1] << 16, sums[2] | sums[3] << 16};
    for (uint32_t& sum_pair : sum_pairs) {
      sum_pair += __shfl_xor_sync(kFullWarpMask, sum_pair, kLanesPerGroup);
      sum_pair += __shfl_xor_sync(kFullWarpMask, sum_pair, 2 * kLanesPerGroup);
      sum_pair = __shfl_sync(kFullWarpMask, sum_pair, GetLaneIndex() / 4);
    }
    const uint32_t sum_pair = GetLaneIndex() % 4 < 2 ? sum_pairs[0] : sum_pairs[1];
    return static_cast<int>(sum_pair >> 16 * (GetLaneIndex() % 2) & 0xffff) - bias_;
  }

 private:
  static constexpr int kTreeGroupCount = 4;

  struct Split {
    uint32_t feature_offset;        // The byte offset of the feature's row.
    uint32_t threshold_complement;  // 255 - threshold, in each byte.
  };
  // Padded to a multiple of 16 bytes for vector loads.
  struct alignas(16) Splits : std::array<Split, ObliviousTree::kDepth + 1> {};
  struct PackedTree {
    Splits splits;
    std::array<uint8_t, 1 << ObliviousTree::kDepth> leaves;
  };

  const PackedTree* trees_ = nullptr;
  int tree_count_ = 0;
  int bias_ = 0;
};

}  // namespace relievo

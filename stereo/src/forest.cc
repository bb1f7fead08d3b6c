#include "relievo/stereo/forest.h"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stereo/src/forest.cc"
#include <hwy/foreach_target.h>

#include "stereo/internal/integer_vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace relievo::HWY_NAMESPACE {

HWY_INLINE Bytes EvaluateTree(const ObliviousTree& tree, const FeatureRow* features, int x) {
  static_assert(ObliviousTree::kDepth == 5);
  const auto is_within_threshold = [&](int depth) HWY_ATTR {
    const Bytes feature = LoadBytes(&features[tree.features[depth]][x]);
    return hn::SaturatedSub(feature, SplatByte(tree.thresholds[depth])) == hn::Zero(kByteTag);
  };
  // A true mask lane is -1, so this accumulates the low 4 bits of the leaf index minus 15.
  Bytes leaf_index = hn::VecFromMask(kByteTag, is_within_threshold(1));
  for (int depth = 2; depth < ObliviousTree::kDepth; ++depth) {
    leaf_index = leaf_index + leaf_index + hn::VecFromMask(kByteTag, is_within_threshold(depth));
  }
  leaf_index = leaf_index + SplatByte(15);
  return hn::IfThenElse(is_within_threshold(0), LookUp16(&tree.leaves[0], leaf_index),
                        LookUp16(&tree.leaves[16], leaf_index));
}

void EvaluateForestKernel(const Forest& forest, const FeatureRow* features, ScoreRow& scores) {
  // The number of trees whose leaf values can be summed in 8 bits.
  constexpr size_t kTreesPerBatch = 255 / ObliviousTree::kMaxLeafValue;
  scores.fill(static_cast<int16_t>(-forest.bias));
  for (size_t begin = 0; begin < forest.trees.size(); begin += kTreesPerBatch) {
    const size_t end = std::min(begin + kTreesPerBatch, forest.trees.size());
    FeatureRow batch_sums;
    for (int x = 0; x < kTileSize; x += kByteLanes) {
      Bytes sum = hn::Zero(kByteTag);
      for (size_t i = begin; i < end; ++i) sum += EvaluateTree(forest.trees[i], features, x);
      StoreBytes(sum, &batch_sums[x]);
    }
    for (int x = 0; x < kTileSize; x += kWordLanes) {
      StoreWords(LoadWords(&scores[x]) + LoadWords(&batch_sums[x]), &scores[x]);
    }
  }
}

}  // namespace relievo::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace relievo {

HWY_EXPORT(EvaluateForestKernel);

void EvaluateForest(const Forest& forest, const FeatureRow* features, ScoreRow& scores) {
  HWY_DYNAMIC_DISPATCH(EvaluateForestKernel)(forest, features, scores);
}

const ConfidenceTable& ConfidenceTable::GetInstance() {
  static const ConfidenceTable instance = [] {
    ConfidenceTable table{};
    for (int score = -kMaxScore; score <= kMaxScore; ++score) {
      const float inverse_odds = std::exp(static_cast<float>(-score) / Forest::kScorePerLogit);
      table.values[score + kMaxScore] = static_cast<uint8_t>(std::lround(255 / (1 + inverse_odds)));
    }
    return table;
  }();
  return instance;
}

}  // namespace relievo
#endif

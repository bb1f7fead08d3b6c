#include "relievo/stereo/forest.h"

#include <algorithm>
#include <array>

#include "relievo/stereo/engine.h"
#include "relievo/synth/random.h"
#include "tests/support/support.h"

namespace relievo {
namespace {

TEST(Forest, MatchesScalarTreeTraversal) {
  SeededRandom random(2);
  std::array<FeatureRow, kCandidateFeatureCount> features{};
  for (FeatureRow& row : features)
    std::ranges::generate(row, [&] { return random.SampleUint32() % 256; });
  const Forest& forest = GetCandidateForest();
  ScoreRow expected;
  expected.fill(static_cast<int16_t>(-forest.bias));
  for (int x = 0; x < kTileSize; ++x) {
    for (const ObliviousTree& tree : forest.trees) {
      int leaf_index = 0;
      for (int depth = 0; depth < ObliviousTree::kDepth; ++depth) {
        leaf_index =
            2 * leaf_index + (features[tree.features[depth]][x] > tree.thresholds[depth] ? 1 : 0);
      }
      expected[x] += tree.leaves[leaf_index];
    }
  }
  ForEachSimdTarget([&] {
    ScoreRow scores{};
    EvaluateForest(forest, features.data(), scores);
    EXPECT_EQ(scores, expected);
  });
}

}  // namespace
}  // namespace relievo

#include <algorithm>
#include <climits>
#include <cmath>
#include <vector>

#include "relievo/synth/random.h"
#include "stereo/src/alpha_expansion.h"
#include "tests/support/stereo_pair.h"

namespace relievo {
namespace {

// A random labeling of a grid that is small enough to enumerate every expansion move.
class RandomGrid {
 public:
  static constexpr int kWidth = 4, kHeight = 3, kLabelCount = 6;

  explicit RandomGrid(uint32_t seed)
      : random_(seed), mrf_(kWidth, kHeight, random_.SampleInt(0, 12)) {
    for (Image<uint8_t>& costs : costs_by_label_) {
      costs = TransformImage(mrf_.labels, [&](int) { return SampleByte(kMaxCost); });
    }
    for (size_t i = 0; i < mrf_.labels.size(); ++i) {
      mrf_.labels[i] = random_.SampleInt(0, kLabelCount - 1);
      mrf_.costs[i] = costs_by_label_[mrf_.labels[i]][i];
      mrf_.max_penalties[i] = {SampleByte(40), SampleByte(40)};
    }
  }

  const Image<int>& labels() const { return mrf_.labels; }

  // Runs the move on the columns in [`begin_x`, `end_x`), with one patch per row.
  void ExpandLabel(int alpha, int begin_x, int end_x) {
    std::vector<CostPatch> patches;
    patches.reserve(kHeight);
    for (int y = 0; y < kHeight; ++y)
      patches.push_back({begin_x, y, {&costs_by_label_[alpha](begin_x, y), end_x - begin_x, 1}});
    LabelExpander(mrf_).ExpandLabel(alpha, patches);
  }

  int ComputeEnergy(const Image<int>& labels) const {
    int energy = 0;
    for (int y = 0; y < kHeight; ++y) {
      for (int x = 0; x < kWidth; ++x) {
        const auto compute_penalty = [&](int axis, int previous_label) {
          return std::min<int>(mrf_.max_penalties(x, y)[axis],
                               mrf_.penalty_per_label * std::abs(labels(x, y) - previous_label));
        };
        energy += costs_by_label_[labels(x, y)](x, y);
        if (x > 0) energy += compute_penalty(0, labels(x - 1, y));
        if (y > 0) energy += compute_penalty(1, labels(x, y - 1));
      }
    }
    return energy;
  }

  int EnumerateMinEnergy(int alpha, int begin_x, int end_x) const {
    int min_energy = INT_MAX;
    const int column_count = end_x - begin_x;
    for (int subset = 0; subset < 1 << (column_count * kHeight); ++subset) {
      Image<int> labels = mrf_.labels;
      for (int i = 0; i < column_count * kHeight; ++i) {
        if ((subset >> i & 1) != 0) labels(begin_x + i % column_count, i / column_count) = alpha;
      }
      min_energy = std::min(min_energy, ComputeEnergy(labels));
    }
    return min_energy;
  }

 private:
  uint8_t SampleByte(int max_value) {
    return static_cast<uint8_t>(random_.SampleInt(0, max_value));
  }

  SeededRandom random_;
  GridMrf mrf_;
  std::array<Image<uint8_t>, kLabelCount> costs_by_label_;
};

TEST(AlphaExpansion, FindsTheBestMoveOfAnEnumeration) {
  for (int seed = 0; seed < 48; ++seed) {
    RandomGrid grid(seed);
    const int begin_x = seed % 2, end_x = RandomGrid::kWidth - seed / 2 % 2;
    for (int alpha = 0; alpha < RandomGrid::kLabelCount; ++alpha) {
      const int expected_energy = grid.EnumerateMinEnergy(alpha, begin_x, end_x);
      grid.ExpandLabel(alpha, begin_x, end_x);
      ASSERT_EQ(grid.ComputeEnergy(grid.labels()), expected_energy)
          << "seed " << seed << ", alpha " << alpha;
    }
  }
}

TEST(GraphCut, IsDeterministicAcrossThreadCounts) {
  const StereoPair pair = MakeTwoPlanePair(270, 135, 4, 12);
  const PairOptions options{.max_disparity = 20, .engine = {.method = MatchingMethod::kGraphCut}};
  Disparities expected, actual;
  RunWithThreadCount(1, [&] { expected = MatchPair(pair.left, pair.right, options); });
  RunWithThreadCount(3, [&] { actual = MatchPair(pair.left, pair.right, options); });
  EXPECT_TRUE(actual.disparity == expected.disparity && actual.confidence == expected.confidence);
}

TEST(GraphCut, RecoversTwoPlanesWithEveryPriorInStrips) {
  const StereoPair pair = MakeTwoPlanePair(150, 110, -3, 5);
  for (const PlanePrior prior : {PlanePrior::kNone, PlanePrior::kPlanes, PlanePrior::kPlanes3d}) {
    EXPECT_LT(
        pair.ComputeBadPixelRatio({.min_disparity = -10,
                                   .max_disparity = 20,
                                   .engine = {.method = MatchingMethod::kGraphCut,
                                              .path_count = prior == PlanePrior::kNone ? 4 : 8,
                                              .max_cell_count = 1},
                                   .plane_prior = prior}),
        0.03)
        << "prior " << static_cast<int>(prior);
  }
}

// Every integer disparity has an error of at least 0.5 px.
TEST(GraphCut, HasSubpixelPrecision) {
  const GrayImage texture = MakeRandomTexture(140, 64, 1);
  StereoPair pair{{128, 64}, {128, 64}, {128, 64, 3.5F}};
  for (int y = 0; y < 64; ++y) {
    for (int x = 0; x < 128; ++x) {
      pair.left(x, y) = texture(x, y);
      pair.right(x, y) = (texture(x + 3, y) + texture(x + 4, y)) / 2;
    }
  }
  EXPECT_LT(pair.ComputeBadPixelRatio(
                {.max_disparity = 16, .engine = {.method = MatchingMethod::kGraphCut}}, 0.4F),
            0.25);
}

}  // namespace
}  // namespace relievo

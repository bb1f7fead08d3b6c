#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "relievo/stereo/cost_source.h"

namespace relievo {

// One 8-bit feature for each pixel of a tile row.
struct alignas(kTileSize) FeatureRow : std::array<uint8_t, kTileSize> {};

// An oblivious decision tree applies the same splits to every sample, so evaluating a vector of
// pixels takes `kDepth` comparisons and a byte shuffle. The leaf index has one bit per split, most
// significant first, set where feature > threshold.
struct ObliviousTree {
  static constexpr int kDepth = 5;
  static constexpr int kMaxLeafValue = 31;

  std::array<uint8_t, kDepth> features;
  std::array<uint8_t, kDepth> thresholds;
  std::array<uint8_t, 1 << kDepth> leaves;
};

// Boosted trees. A sample's score is the sum of its leaf values minus `bias`, and its log-odds are
// score / `kScorePerLogit`.
struct Forest {
  static constexpr float kScorePerLogit = 24;

  int bias = 0;
  std::vector<ObliviousTree> trees;
};

using ScoreRow = std::array<int16_t, kTileSize>;

// Writes the score of each pixel of a tile row. `features` has one row per feature.
void EvaluateForest(const Forest& forest, const FeatureRow* features, ScoreRow& scores);

// Maps a score to 255 times its probability.
struct ConfidenceTable {
  static constexpr int kMaxScore = 160;
  static const ConfidenceTable& GetInstance();

  constexpr uint8_t operator()(int score) const {
    return values[std::clamp(score + kMaxScore, 0, 2 * kMaxScore)];
  }

  std::array<uint8_t, 2 * kMaxScore + 1> values;
};

// Returns the built-in forest that scores label candidates, from `relievo-lab train-forest`.
const Forest& GetCandidateForest();

}  // namespace relievo

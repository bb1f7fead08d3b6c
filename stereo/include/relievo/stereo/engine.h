#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <span>
#include <vector>

#include "relievo/stereo/cost_source.h"
#include "relievo/stereo/forest.h"
#include "relievo/stereo/label_map.h"
#include "relievo/stereo/search_ranges.h"

// Semi-global matching (SGM): cost volume computation, path aggregation and label selection.
//
// Along each direction r (Hirschmueller 2008), with m the minimum path cost at pixel p - r:
//   L(p, d) = C(p, d) + min(L(p-r, d), L(p-r, d +- 1) + P1, m + P2) - m
// With an orientation prior (SGM-P; Scharstein, Taniai, Sinha 2017), pixel p - r is read at d - j,
// where j is the label difference of the prior surface between the two pixels. SGM selects the
// label that minimizes the sum over the paths. SGM-Forest (Schoenberger, Sinha, Pollefeys 2018)
// selects among the minima of the individual paths with a decision forest.

namespace relievo {

// `kGraphCut` refines the SGM labels by alpha-expansion. `kSvm` and `kMlp` are SGM-Forest with
// another classifier. These three run on the CPU backend only.
enum class MatchingMethod { kBlock, kSgm, kForest, kGraphCut, kSvm, kMlp };

// Returns true if `method` selects labels by classifying the candidates of the 8 paths.
constexpr bool UsesClassifier(MatchingMethod method) {
  return method == MatchingMethod::kForest || method == MatchingMethod::kSvm ||
         method == MatchingMethod::kMlp;
}

// P2 decays exponentially from `p2` to `p2_at_edge` with the intensity difference between
// consecutive pixels of a path.
struct SgmPenalties {
  int p1 = 24;
  int p2 = 190;
  int p2_at_edge = 40;
  float edge_scale = 6;  // Decay constant, in gray levels.

  // `intensity_difference` is clamped to 30 and rounded down to a multiple of 2 gray levels.
  RELIEVO_HOST_DEVICE int ComputeP2(int intensity_difference) const {
    const double decay = std::exp(-(std::min(intensity_difference, 30) & ~1) / double{edge_scale});
    return p2_at_edge + static_cast<int>((p2 - p2_at_edge) * decay);
  }
};

// `SgmPenalties` as a lookup table for the aggregation kernels.
struct PenaltyTable {
  static constexpr int kP2Count = 16;

  alignas(16) std::array<uint8_t, kP2Count> p2;  // Indexed by intensity difference / 2.
  int p1;
};

// Surfaces, as rounded labels, whose slant incurs no penalty. With one surface (the 2D prior) only
// its gradient matters. With several (the 3D prior) each label uses the nearest surface.
template <typename Backend>
struct BasicOrientationPrior {
  static constexpr int16_t kInvalidLabel = -16384;

  std::vector<PaddedImage<int16_t, Backend>> surfaces;  // Padded by at least 1 pixel.
};
using OrientationPrior = BasicOrientationPrior<Cpu>;

inline constexpr int kCandidateFeatureCount = 36;

// The classifier's input for one candidate per pixel of the tile row that starts at (`x`, `y`).
struct CandidateRow {
  int x;
  int y;
  std::span<const FeatureRow, kCandidateFeatureCount> features;
  std::span<const float, kTileSize> labels;  // NaN where the pixel has no candidate of this rank.
};

struct EngineOptions {
  MatchingMethod method = MatchingMethod::kForest;
  int path_count = 8;  // Methods without a classifier also accept 4.
  SgmPenalties penalties;
  const Forest* forest = &GetCandidateForest();
  // Larger cost volumes (1 byte per cell) are processed in overlapping horizontal strips.
  size_t max_cell_count = size_t{192} << 20;
  // Receives the candidates' features, for training. Must be thread-safe.
  std::function<void(const CandidateRow&)> candidate_callback;
};

// Optional inputs of `MatchLevel`; null if absent.
template <typename Backend>
struct BasicMatchingPriors {
  const BasicLabelMap<Backend>* coarse = nullptr;      // The next coarser pyramid level.
  const BasicLabelMap<Backend>* right_view = nullptr;  // Right disparities of a rectified pair.
  const BasicOrientationPrior<Backend>* orientation = nullptr;
  // In `Backend` memory. Overrides `EngineOptions::penalties`.
  const PenaltyTable* penalties = nullptr;
};
using MatchingPriors = BasicMatchingPriors<Cpu>;

// Matches one pyramid level. The result does not depend on the thread count.
LabelMap MatchLevel(const CostSource& cost_source, const TileSearchRanges& search_ranges,
                    const EngineOptions& options, const MatchingPriors& priors = {});

// Returns the finest pyramid level at which `range` has at most `max_label_count` labels.
int FindLevelForLabelCount(LabelRange range, int max_label_count);

// Returns `ComputeSearchRanges` around `coarse`, or `MakeFullSearchRanges` if `coarse` is null.
TileSearchRanges SelectSearchRanges(const CostSource& cost_source, LabelRange range,
                                    const LabelMap* coarse, int min_confidence);

}  // namespace relievo

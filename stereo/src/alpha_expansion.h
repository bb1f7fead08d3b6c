#pragma once

#include <algorithm>
#include <array>
#include <climits>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <vector>

#include "relievo/core/image.h"
#include "stereo/src/binary_energy.h"

namespace relievo {

// A labeling of a 4-connected Markov random field. Its energy is the sum of `costs` and of the
// penalties of all edges between labeled pixels.
struct GridMrf {
  static constexpr int kNoLabel = INT_MIN;

  GridMrf(int width, int height, int slope)
      : penalty_per_label(slope),
        labels(width, height, kNoLabel),
        costs(width, height),
        max_penalties(width, height),
        variables(width, height, -1) {}

  // A truncated linear penalty. It is a metric, so every expansion move is submodular.
  int ComputePenalty(int max_penalty, int label1, int label2) const {
    return std::min(penalty_per_label * std::abs(label1 - label2), max_penalty);
  }

  int penalty_per_label;
  Image<int> labels;
  Image<uint8_t> costs;                         // The matching cost of each pixel's current label.
  Image<std::array<uint8_t, 2>> max_penalties;  // Of the edges to the left and upper neighbor.
  Image<int> variables;  // A pixel's index in the move in progress; otherwise -1.
};

// The matching costs of one label in the rectangle whose top-left pixel is (`x`, `y`).
struct CostPatch {
  int x, y;
  ImageSpan<const uint8_t> costs;
};

// Performs alpha-expansion moves (Boykov, Veksler, Zabih 2001). Several instances may run
// concurrently on regions of one `GridMrf` that share no edge.
class LabelExpander {
 public:
  explicit LabelExpander(GridMrf& mrf) : mrf_(mrf) {}

  // Assigns `alpha` to the subset of the pixels of `patches` that minimizes the energy.
  void ExpandLabel(int alpha, std::span<const CostPatch> patches);

 private:
  struct Pixel {
    int x, y;
    uint8_t alpha_cost;
  };

  void AddEdgeTerms(int alpha, int variable);

  GridMrf& mrf_;
  BinaryEnergy energy_;        // A variable is 1 if its pixel takes the label `alpha`.
  std::vector<Pixel> pixels_;  // Indexed by variable.
};

}  // namespace relievo

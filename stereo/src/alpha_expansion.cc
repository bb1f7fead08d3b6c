#include "stereo/src/alpha_expansion.h"

namespace relievo {

void LabelExpander::ExpandLabel(int alpha, std::span<const CostPatch> patches) {
  energy_.Clear();
  pixels_.clear();
  for (const CostPatch& patch : patches) {
    for (int y = patch.y; y < patch.y + patch.costs.height; ++y) {
      for (int x = patch.x; x < patch.x + patch.costs.width; ++x) {
        if (mrf_.labels(x, y) == alpha) continue;
        const uint8_t alpha_cost = patch.costs(x - patch.x, y - patch.y);
        mrf_.variables(x, y) = energy_.AddVariable(alpha_cost - mrf_.costs(x, y));
        pixels_.push_back({x, y, alpha_cost});
      }
    }
  }
  for (int variable = 0; variable < std::ssize(pixels_); ++variable) AddEdgeTerms(alpha, variable);
  for (const int variable : energy_.Minimize()) {
    const auto [x, y, alpha_cost] = pixels_[variable];
    mrf_.labels(x, y) = alpha;
    mrf_.costs(x, y) = alpha_cost;
  }
  for (const Pixel& pixel : pixels_) mrf_.variables(pixel.x, pixel.y) = -1;
}

// An edge between two variables is added once, by the later one. An edge to a fixed pixel is a
// unary term.
void LabelExpander::AddEdgeTerms(int alpha, int variable) {
  const int x = pixels_[variable].x, y = pixels_[variable].y, label = mrf_.labels(x, y);
  const auto add_edge = [&](int neighbor_x, int neighbor_y, int axis) {
    if (!mrf_.labels.Contains(neighbor_x, neighbor_y)) return;
    const int neighbor_label = mrf_.labels(neighbor_x, neighbor_y);
    const int neighbor_variable = mrf_.variables(neighbor_x, neighbor_y);
    if (neighbor_label == GridMrf::kNoLabel || neighbor_variable > variable) return;
    const int max_penalty =
        mrf_.max_penalties(std::max(x, neighbor_x), std::max(y, neighbor_y))[axis];
    const int current_penalty = mrf_.ComputePenalty(max_penalty, neighbor_label, label);
    const int alpha_penalty = mrf_.ComputePenalty(max_penalty, neighbor_label, alpha);
    if (neighbor_variable < 0) {
      energy_.AddUnaryTerm(variable, alpha_penalty - current_penalty);
    } else {
      energy_.AddPairwiseTerm(
          neighbor_variable, variable,
          {current_penalty, alpha_penalty, mrf_.ComputePenalty(max_penalty, alpha, label), 0});
    }
  };
  add_edge(x - 1, y, 0);
  add_edge(x, y - 1, 1);
  add_edge(x + 1, y, 0);
  add_edge(x, y + 1, 1);
}

}  // namespace relievo

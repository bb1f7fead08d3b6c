#pragma once

#include "relievo/core/decision_network.h"
#include "relievo/stereo/cost_source.h"

namespace relievo {

// The cost of a pixel whose match lies outside the source image.
inline constexpr int kOutOfViewDecisionCost = 12;

// Maps the log-odds of a match to a cost in [0, `kMaxCost`].
uint8_t ConvertLogOddsToCost(float log_odds);

// Compares the tile at (`x`, `y`) of `reference_terms` with the tile at (`source_x`, `y`) of
// `source_terms`. Either may be the terms of the left image.
void ComputeDecisionCosts(const DecisionNetwork& network, const DenseDescriptors& reference_terms,
                          const DenseDescriptors& source_terms, int x, int y, int source_x,
                          TileCosts costs);

}  // namespace relievo

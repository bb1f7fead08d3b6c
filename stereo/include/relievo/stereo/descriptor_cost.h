#pragma once

#include "relievo/core/descriptors.h"
#include "relievo/stereo/cost_source.h"

namespace relievo {

// cost = min(kMaxCost, kDescriptorGain * (1 - cosine similarity)).
inline constexpr int kDescriptorGain = 30;
// The cost of a pixel whose match lies outside the source image.
inline constexpr int kOutOfViewDescriptorCost = kDescriptorGain / 3;

// Compares the tile at (`x`, `y`) of `reference` with the tile at (`source_x`, `y`) of `source`.
void ComputeDescriptorCosts(const DenseDescriptors& reference, const DenseDescriptors& source,
                            int x, int y, int source_x, TileCosts costs);

}  // namespace relievo

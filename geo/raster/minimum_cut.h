#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace relievo {

// A non-negative cost that applies if node `from` is selected and node `to` is not.
struct CutEdge {
  uint32_t from, to;
  float cost;
};

// Returns the smallest set of nodes that minimizes the sum of their `node_costs`, which may be
// negative, and of the costs of the `edges` that leave the set. Edges may repeat.
std::vector<bool> FindMinimumCut(std::span<const float> node_costs, std::vector<CutEdge> edges);

}  // namespace relievo

#pragma once

#include <array>
#include <vector>

namespace relievo {

// A function of binary variables with unary and pairwise terms, minimized by one minimum cut
// (Kolmogorov and Zabih 2004).
class BinaryEnergy {
 public:
  // Removes all variables and terms, but keeps the allocated memory.
  void Clear();

  // Returns the index of a new variable that adds `cost` to the energy if it is 1.
  int AddVariable(int cost) {
    unary_costs_.push_back(cost);
    return static_cast<int>(unary_costs_.size()) - 1;
  }

  void AddUnaryTerm(int variable, int cost) { unary_costs_[variable] += cost; }

  // Adds `costs[2 * a + b]` for the values a of `first` and b of `second`. The term must be
  // submodular: `costs[0]` + `costs[3]` <= `costs[1]` + `costs[2]`.
  void AddPairwiseTerm(int first, int second, const std::array<int, 4>& costs);

  // Returns the variables that are 1, in ascending order, in the minimizer with the fewest of them.
  std::vector<int> Minimize();

 private:
  // An edge of the flow network and its reverse edge.
  struct EdgePair {
    int first, second;
    int forward_capacity, backward_capacity;
  };

  std::vector<int> unary_costs_;
  std::vector<EdgePair> edge_pairs_;
};

}  // namespace relievo

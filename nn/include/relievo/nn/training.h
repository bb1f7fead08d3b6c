#pragma once

#include <functional>
#include <span>

#include "relievo/nn/network.h"

namespace relievo {

// Returns a network with He initialization. `channel_counts` lists the input channels, then the
// output channels of each layer. `sample_random` must have zero mean and unit variance.
Network CreateRandomNetwork(std::span<const int> channel_counts,
                            const std::function<double()>& sample_random);

// Returns `network` with all weights set to 0.
Network CreateZeroNetwork(Network network);

// Adam (Kingma and Ba 2015) with decoupled weight decay.
class AdamOptimizer {
 public:
  // Performs one step on `network` with the sum of `gradients`.
  void UpdateWeights(std::span<const Network> gradients, float learning_rate, float weight_decay,
                     Network& network);

 private:
  Network first_moments_, second_moments_;
  int step_count_ = 0;
};

}  // namespace relievo

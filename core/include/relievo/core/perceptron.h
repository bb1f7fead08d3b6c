#pragma once

#include <vector>

namespace relievo {

// A fully connected layer. `weights` has one row per output: a weight per input, then the bias.
struct DenseLayer {
  int input_count = 0;
  int output_count = 0;
  std::vector<float> weights;

  int row_size() const { return input_count + 1; }
};

// A multilayer perceptron with a ReLU after each layer but the last, which has one output.
using Perceptron = std::vector<DenseLayer>;

// The maximum `input_count` of a layer.
inline constexpr int kMaxPerceptronWidth = 64;

}  // namespace relievo

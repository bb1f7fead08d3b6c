#pragma once

#include <functional>
#include <vector>

#include "relievo/core/descriptors.h"
#include "relievo/core/perceptron.h"

namespace relievo {

// Classifies a left and a right pixel as a match, as in MC-CNN-acrt (Zbontar and LeCun 2016). Its
// first dense layer is a sum of one term per image, so each term is computed once per pixel:
//   log-odds = layers(ReLU(left term + right term + biases))
struct DecisionNetwork {
  // Each returns one image per element of `biases`.
  std::function<DenseDescriptors(const GrayImage&)> compute_left_terms, compute_right_terms;
  std::vector<float> biases;
  Perceptron layers;
};

}  // namespace relievo

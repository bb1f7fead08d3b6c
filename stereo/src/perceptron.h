#pragma once

#include <array>

#include "relievo/core/perceptron.h"
#include "relievo/stereo/cost_source.h"

namespace relievo {

// One value for each pixel of a tile row.
struct alignas(64) ActivationRow : std::array<float, kTileSize> {};

// Returns the output for each pixel of a tile row. `inputs` has one row per input.
ActivationRow EvaluatePerceptron(const Perceptron& perceptron, const ActivationRow* inputs);

}  // namespace relievo

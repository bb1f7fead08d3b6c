#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "relievo/core/image.h"

// The interface between the networks of docs/models.md and the code that prepares their inputs.
namespace relievo {

// The width and the height of a network's images are multiples of this.
inline constexpr int kNetworkAlignmentPx = 32;

struct ModelSignature {
  std::vector<std::string> input_names;
  std::vector<std::string> output_names;
};

// A non-owning view of a contiguous row-major tensor.
struct TensorView {
  std::vector<int64_t> shape;
  const float* values = nullptr;
};

// Returns a view of shape [1, 1, height, width].
inline TensorView ToTensorView(const Image<float>& image) {
  return {{1, 1, image.height(), image.width()}, image.begin()};
}

// Runs a network. The inputs and the outputs are in the order of its `ModelSignature`. Each output
// has the size of the last two axes of the first input.
using InferenceFunction = std::function<std::vector<Image<float>>(std::span<const TensorView>)>;

// Maps a network's probability to [0, 255], and NaN to 0.
struct ProbabilityQuantizer {
  constexpr uint8_t operator()(float probability) const {
    return static_cast<uint8_t>(std::min(std::max(0.0F, 255 * probability + 0.5F), 255.0F));
  }
};

}  // namespace relievo

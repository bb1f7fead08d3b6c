#pragma once

#include <format>
#include <ostream>
#include <ranges>
#include <span>

#include "relievo/core/text.h"

namespace relievo {

// The first line of each generated weights file.
inline constexpr const char* kWeightsFileHeader =
    "// Made by relievo-lab; docs/development.md has the command.\n";

// Writes a `ConvolutionLayer` or a `DenseLayer` as a C++ initializer list, one line per output.
inline void WriteLayerWeights(int input_count, int output_count, std::span<const float> weights,
                              int decimal_count, std::ostream& stream) {
  const auto format_weight = [&](float weight) {
    return std::format("{:.{}f}", weight, decimal_count);
  };
  stream << std::format("{{{}, {}, {{\n", input_count, output_count);
  for (const auto row : std::views::chunk(weights, std::ssize(weights) / output_count))
    stream << JoinValues(std::views::transform(row, format_weight), ",") << ",\n";
  stream << "}},\n";
}

}  // namespace relievo

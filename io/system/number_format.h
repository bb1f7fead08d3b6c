#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <concepts>
#include <cstddef>
#include <string>
#include <string_view>

// Number formatting for text file formats. Floating-point values get the shortest digits that
// round-trip, in fixed notation for decimal exponents in [-4, 16). By contrast, std::format picks
// the shorter notation, which turns a UTM easting of 500000 into 5e+05.

namespace relievo {

inline constexpr size_t kMaxFormattedNumberLength = 32;

// Writes at most `kMaxFormattedNumberLength` characters to `output`, and returns their end.
char* FormatNumberTo(char* output, std::integral auto value) {
  return std::to_chars(output, output + kMaxFormattedNumberLength, value).ptr;
}

char* FormatNumberTo(char* output, std::floating_point auto value) {
  constexpr int kMinFixedExponent = -4, kMaxFixedExponent = 15;
  std::array<char, kMaxFormattedNumberLength> buffer;
  const char* const end = std::to_chars(buffer.data(), buffer.data() + buffer.size(), value,
                                        std::chars_format::scientific)
                              .ptr;
  const std::string_view scientific(buffer.data(), end);
  const size_t exponent_index = scientific.rfind('e');
  if (exponent_index == std::string_view::npos)  // Infinity or NaN.
    return std::ranges::copy(scientific, output).out;
  int exponent = 0;
  std::from_chars(&scientific[exponent_index + 2], end, exponent);
  if (scientific[exponent_index + 1] == '-') exponent = -exponent;
  if (exponent < kMinFixedExponent || exponent > kMaxFixedExponent)
    return std::ranges::copy(scientific, output).out;

  std::string_view mantissa = scientific.substr(0, exponent_index);  // [-]d[.ddd]
  if (mantissa.starts_with('-')) {
    *output++ = '-';
    mantissa.remove_prefix(1);
  }
  const std::string_view trailing_digits = mantissa.substr(std::min<size_t>(2, mantissa.size()));
  if (exponent < 0) {
    output = std::copy_n("0.000", 1 - exponent, output);
    *output++ = mantissa[0];
    return std::ranges::copy(trailing_digits, output).out;
  }
  const std::string_view integer_digits = trailing_digits.substr(0, exponent);
  const std::string_view fraction_digits = trailing_digits.substr(integer_digits.size());
  *output++ = mantissa[0];
  output = std::ranges::copy(integer_digits, output).out;
  output = std::fill_n(output, exponent - std::ssize(integer_digits), '0');
  if (!fraction_digits.empty()) *output++ = '.';
  return std::ranges::copy(fraction_digits, output).out;
}

template <typename T>
std::string FormatDecimal(T value) {
  std::array<char, kMaxFormattedNumberLength> buffer;
  return {buffer.data(), FormatNumberTo(buffer.data(), value)};
}

}  // namespace relievo

#pragma once

#include <charconv>
#include <cmath>
#include <format>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "relievo/core/format.h"

namespace relievo {

// Case conversion affects only ASCII letters and is independent of the locale.
std::string ToLower(std::string_view text);
std::string ToUpper(std::string_view text);

// Parses all of `field` as a finite number, independently of the locale.
template <typename T>
std::optional<T> ParseNumber(std::string_view field) {
  if (field.starts_with('+')) field.remove_prefix(1);
  T value{};
  const char* begin = std::to_address(field.begin());
  const char* end = begin + field.size();
  const auto [parsed_end, error] = std::from_chars(begin, end, value);
  if (error != std::errc() || parsed_end != end || !std::isfinite(value)) return std::nullopt;
  return value;
}

// Returns `text` with the first occurrence of `pattern`, if any, replaced by `replacement`.
std::string ReplaceFirst(std::string text, std::string_view pattern, std::string_view replacement);

// Splits `text` at any character in `separators` and omits empty fields.
std::vector<std::string_view> SplitFields(std::string_view text, std::string_view separators);

// Formats each element of `values` with "{}" and joins the results with `separator`.
template <typename Range>
std::string JoinValues(Range&& values, std::string_view separator) {
  std::string text;
  bool is_first = true;
  for (const auto& value : values) {
    if (!std::exchange(is_first, false)) text += separator;
    text += FormatArguments("{}", std::make_format_args(value));
  }
  return text;
}

// Joins the first 8 `names` with commas and appends " and N more" if there are others.
std::string SummarizeNames(std::span<const std::string> names);

}  // namespace relievo

#include "io/survey/survey_text.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <utility>

#include "io/system/text_reader.h"
#include "io/system/unicode.h"
#include "relievo/core/error.h"
#include "relievo/core/text.h"

namespace relievo {
namespace {

// Returns whether `token` can only be a number with thousands separators: 1,234.5 or 1,234,567 for
// `thousands_separator` ',', and 1.234,5 for '.'.
bool IsGroupedNumber(std::string_view token, char thousands_separator, char decimal_separator) {
  constexpr size_t kGroupLength = 4;  // A separator and three digits.
  const auto is_digit = [](char character) { return character >= '0' && character <= '9'; };
  if (token.starts_with('+') || token.starts_with('-')) token.remove_prefix(1);
  const size_t decimal_index = token.find(decimal_separator);
  const std::string_view integer = token.substr(0, decimal_index);
  const size_t group_count = integer.size() / kGroupLength;
  if (group_count == 0 || integer.size() % kGroupLength == 0) return false;
  for (size_t i = 0; i < integer.size(); ++i) {
    const bool is_group_start = (integer.size() - i) % kGroupLength == 0;
    if (is_group_start ? integer[i] != thousands_separator : !is_digit(integer[i])) return false;
  }
  if (decimal_index == std::string_view::npos)
    return thousands_separator != '.' && (thousands_separator != ',' || group_count >= 2);
  const std::string_view fraction = token.substr(decimal_index + 1);
  return !fraction.empty() && std::ranges::all_of(fraction, is_digit);
}

// Calls `transform` on each run of characters between `separators`, which are kept.
std::string TransformTokens(std::string_view text, std::string_view separators,
                            const std::function<void(std::string& token)>& transform) {
  std::string result;
  for (size_t offset = 0; offset < text.size();) {
    std::string token(text.substr(offset, text.find_first_of(separators, offset) - offset));
    offset += token.size();
    transform(token);
    result.append(token).append(text.substr(offset++, 1));
  }
  return result;
}

// Removes the thousands separators of 1 234,5 and 1'234.5.
void RemoveGroupingSpaces(std::string& token) {
  for (const char separator : {' ', '\''}) {
    if (IsGroupedNumber(token, separator, '.') || IsGroupedNumber(token, separator, ','))
      std::erase(token, separator);
  }
}

}  // namespace

std::vector<SurveyLine> SplitSurveyLines(std::string_view bytes, const std::string& source_name) {
  if (bytes.size() > TextReader::kMaxUserFileBytes)
    throw Error("{} exceeds the limit of {} MiB", source_name, TextReader::kMaxUserFileBytes >> 20);
  TextReader reader(DecodeUnicode(bytes), source_name, "");
  std::vector<SurveyLine> lines;
  while (const std::optional<std::string_view> line = reader.ReadNextLine()) {
    const std::string_view content = TrimCharacters(*line, kSeparatorsWithComma);
    if (!content.empty())
      lines.push_back({reader.line_number(), std::string(*line), IsCommentText(content)});
  }
  return lines;
}

std::string_view TrimCharacters(std::string_view text, std::string_view characters) {
  text.remove_prefix(std::min(text.find_first_not_of(characters), text.size()));
  return text.substr(0, text.find_last_not_of(characters) + 1);
}

bool ContainsDigit(std::string_view text) {
  return text.find_first_of("0123456789") != std::string_view::npos;
}

std::vector<std::string> SplitIntoStrings(std::string_view text, std::string_view separators) {
  const std::vector<std::string_view> fields = SplitFields(text, separators);
  return {fields.begin(), fields.end()};
}

std::optional<std::vector<std::string>> SplitIntoCells(std::string_view row, char delimiter) {
  std::vector<std::string> cells(1);
  bool is_quoted = false;
  for (size_t i = 0; i < row.size(); ++i) {
    const char character = row[i];
    const bool is_space = character == ' ' || character == '\t';
    if (is_quoted && row.substr(i).starts_with("\"\"")) {
      cells.back() += row[i++];
    } else if (character == '"' && (is_quoted || cells.back().empty())) {
      is_quoted = !is_quoted;
    } else if (!is_quoted && (character == delimiter || (delimiter == ' ' && is_space))) {
      if (delimiter != ' ' || (i > 0 && row[i - 1] != ' ' && row[i - 1] != '\t'))
        cells.emplace_back();
    } else if (!is_space || !cells.back().empty()) {
      cells.back() += character;
    }
  }
  if (is_quoted) return std::nullopt;
  for (std::string& cell : cells) cell.erase(cell.find_last_not_of(" \t") + 1);
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

std::string NormalizeSurveyRow(std::string_view row) {
  // A no-break space groups digits in any row, but a plain one only in a delimited cell.
  const std::string text = TransformTokens(row, kSeparatorsWithoutComma, [](std::string& token) {
    token = NormalizeUnicode(token);
    RemoveGroupingSpaces(token);
  });
  return TransformTokens(text, ";|\"", RemoveGroupingSpaces);
}

std::string NormalizeSurveyCell(std::string_view cell) {
  std::string text(TrimCharacters(NormalizeUnicode(cell), " "));
  RemoveGroupingSpaces(text);
  return text;
}

std::string RemoveThousandsSeparators(std::string_view text, char& decimal_separator) {
  constexpr size_t kMaxNumberLength = 40;
  return TransformTokens(text, kSeparatorsWithoutComma, [&](std::string& token) {
    const bool is_candidate = token.size() < kMaxNumberLength && token.contains(',');
    if (is_candidate && IsGroupedNumber(token, ',', '.')) {
      std::erase(token, ',');
      decimal_separator = '.';
    } else if (is_candidate && IsGroupedNumber(token, '.', ',')) {
      std::erase(token, '.');
      decimal_separator = ',';
    }
  });
}

std::optional<double> ParseSurveyNumber(std::string field) {
  constexpr std::array<std::string_view, 4> kMissingValues = {"nan", "-nan", "na", "n/a"};
  if (std::ranges::contains(kMissingValues, ToLower(field))) return NAN;
  std::ranges::replace(field, ',', '.');
  return ParseNumber<double>(ReplaceFirst(std::move(field), "\N{MINUS SIGN}", "-"));
}

std::optional<double> ParseSurveyCell(std::string_view cell) {
  char decimal_separator = 0;
  return ParseSurveyNumber(RemoveThousandsSeparators(NormalizeSurveyCell(cell), decimal_separator));
}

ptrdiff_t CountNumericFields(std::span<const std::string> fields) {
  return std::ranges::count_if(
      fields, [](const std::string& field) { return ParseSurveyNumber(field).has_value(); });
}

std::optional<double> ParseSexagesimalAngle(std::string_view text) {
  // The signs for degrees, minutes and seconds vary, and most are not ASCII.
  std::string digits;
  int sign_count = 0;
  bool is_negative = false;
  for (const char character : ReplaceFirst(std::string(text), "\N{MINUS SIGN}", "-")) {
    const bool is_sign = std::string_view("NSEW+-").contains(character);
    const bool is_digit = std::string_view("0123456789.,").contains(character);
    const bool is_separator =
        std::string_view(" :'\"do").contains(character) || (character & 0x80) != 0;
    if (!is_sign && !is_digit && !is_separator) return std::nullopt;
    sign_count += is_sign ? 1 : 0;
    is_negative = is_negative || std::string_view("SW-").contains(character);
    digits += is_digit ? character : ' ';
  }
  const std::vector<std::string> parts = SplitIntoStrings(digits, " ");
  if (parts.empty() || parts.size() > 3 || sign_count > 1) return std::nullopt;
  double angle_deg = 0;
  for (size_t i = 0; i < parts.size(); ++i) {
    const double part = ParseSurveyNumber(parts[i]).value_or(NAN);
    if (!(part <= (i == 0 ? 180 : 60)) || (i + 1 < parts.size() && part != std::floor(part)))
      return std::nullopt;
    angle_deg += part / std::pow(60, i);
  }
  return is_negative ? -angle_deg : angle_deg;
}

}  // namespace relievo

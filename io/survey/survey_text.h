#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// The lines, cells and numbers of survey files, as people and spreadsheets write them.

namespace relievo {

inline constexpr std::string_view kSeparatorsWithComma = " \t,;\"|";
inline constexpr std::string_view kSeparatorsWithoutComma = " \t;\"|";

struct SurveyLine {
  int number;
  std::string text;
  bool is_comment;
};

// Returns the lines that have more than separators. Throws if `bytes` are not text, or too many.
std::vector<SurveyLine> SplitSurveyLines(std::string_view bytes, const std::string& source_name);

std::string_view TrimCharacters(std::string_view text, std::string_view characters);
bool ContainsDigit(std::string_view text);

// Omits empty fields.
std::vector<std::string> SplitIntoStrings(std::string_view text, std::string_view separators);

// Splits at each `delimiter` outside quotes, and removes the quotes and the surrounding spaces. A
// space stands for any run of spaces and tabs. Returns nullopt if a quote is not closed.
std::optional<std::vector<std::string>> SplitIntoCells(std::string_view row, char delimiter);

// Applies Unicode normalization, and removes the thousands separators of 1 234,5 and 1'234.5.
std::string NormalizeSurveyRow(std::string_view row);
std::string NormalizeSurveyCell(std::string_view cell);

// Removes unambiguous thousands separators, and sets the `decimal_separator` that they imply.
std::string RemoveThousandsSeparators(std::string_view text, char& decimal_separator);

// Accepts a decimal point or comma. Returns NaN for a missing-value placeholder.
std::optional<double> ParseSurveyNumber(std::string field);
// Like `ParseSurveyNumber`, but also accepts thousands separators.
std::optional<double> ParseSurveyCell(std::string_view cell);
ptrdiff_t CountNumericFields(std::span<const std::string> fields);

// Parses degrees with minutes, seconds or a hemisphere, such as 34°24'29.88"N, to signed degrees.
std::optional<double> ParseSexagesimalAngle(std::string_view text);

}  // namespace relievo

#include "io/system/text_reader.h"

#include <algorithm>
#include <array>
#include <format>

#include "relievo/core/error.h"
#include "relievo/core/text.h"

namespace relievo {

bool IsCommentText(std::string_view text) {
  constexpr std::array kSpreadsheetErrors = {"#DIV/0!", "#N/A",  "#NAME?", "#NULL!",
                                             "#NUM!",   "#REF!", "#VALUE!"};
  return text.starts_with('#') && std::ranges::none_of(kSpreadsheetErrors, [&](const char* error) {
           return text.starts_with(error);
         });
}

TextReader::TextReader(const Path& path, std::string_view separators, size_t max_bytes)
    : TextReader(ReadFile(path, max_bytes), path, separators) {}

TextReader::TextReader(std::string text, Path path, std::string_view separators)
    : path_(std::move(path)), separators_(separators), text_(std::move(text)) {
  if (text_.contains('\0')) throw Error("{} is not UTF-8 text; save it as UTF-8", path_.string());
  if (text_.starts_with("\xEF\xBB\xBF")) next_line_offset_ = 3;
}

std::optional<std::string_view> TextReader::ReadNextLine() {
  const std::string_view text = text_;
  if (next_line_offset_ >= text.size()) return std::nullopt;
  const size_t line_end = std::min(text.find_first_of("\r\n", next_line_offset_), text.size());
  const std::string_view line = text.substr(next_line_offset_, line_end - next_line_offset_);
  next_line_offset_ = line_end + (text.substr(line_end).starts_with("\r\n") ? 2 : 1);
  ++line_number_;
  return line;
}

bool TextReader::ReadNextRow() {
  fields_.clear();
  field_index_ = 0;
  while (const std::optional<std::string_view> line = ReadNextLine()) {
    fields_ = SplitFields(*line, separators_);
    if (!fields_.empty() && !IsCommentText(fields_[0])) return true;
    fields_.clear();
  }
  return false;
}

bool TextReader::IsNumericRow() const {
  return std::ranges::all_of(fields_,
                             [](auto field) { return ParseNumber<double>(field).has_value(); });
}

std::string_view TextReader::ReadField(std::string_view field_name) {
  if (remaining_field_count() == 0) ThrowError(std::format("missing field: {}", field_name));
  return fields_[field_index_++];
}

std::string TextReader::ReadUppercaseField(std::string_view field_name) {
  return ToUpper(ReadField(field_name));
}

std::string_view TextReader::ReadRemainder(std::string_view field_name) {
  const std::string_view first_field = ReadField(field_name);
  field_index_ = fields_.size();
  return {first_field.begin(), fields_.back().end()};
}

void TextReader::ThrowError(std::string_view reason) const {
  throw Error("{}, line {}: {}", path_.string(), line_number_, reason);
}

void TextReader::ThrowInvalidField(std::string_view field, std::string_view field_name) const {
  const bool has_punctuation = field.find_first_of(",;") != std::string_view::npos;
  ThrowError(
      std::format("'{}' is not a valid {}{}", field.substr(0, 40), field_name,
                  has_punctuation ? "; separate fields with spaces, and use a decimal point" : ""));
}

}  // namespace relievo

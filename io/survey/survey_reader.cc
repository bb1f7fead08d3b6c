#include "io/survey/survey_reader.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <span>
#include <utility>

#include "io/survey/survey_preamble.h"
#include "relievo/core/error.h"
#include "relievo/core/text.h"

namespace relievo {
namespace {

constexpr size_t kMaxNameFieldCount = 16;
constexpr std::string_view kEmptyFieldPlaceholder = "NaN";

}  // namespace

SurveyReader::SurveyReader(std::string_view bytes, std::string source_name,
                           const ImageSizeMap& image_sizes, SurveyLayout layout)
    : source_name_(std::move(source_name)),
      lines_(SplitSurveyLines(bytes, source_name_)),
      images_(image_sizes),
      layout_(std::move(layout)) {}

CoordinateDeclaration SurveyReader::ReadPreamble() {
  SurveyPreamble preamble = ParseSurveyPreamble(lines_, source_name_, layout_);
  header_ = std::move(preamble.header);
  next_line_index_ = preamble.line_count;
  return std::move(preamble.declaration);
}

std::vector<std::string_view> SurveyReader::SampleRows() const {
  return SampleDataRows(std::span(lines_).subspan(next_line_index_));
}

void SurveyReader::SplitRow(std::string_view row) {
  constexpr char kQuotedCommaPlaceholder = '\0';  // `TextReader` rejects files that contain it.
  const char previous_decimal_separator = decimal_separator_;
  std::string text = RemoveThousandsSeparators(row, decimal_separator_);
  // A data row has at least two numbers, so the comma in "812,455.5 a.jpg A" separates fields.
  if (CountNumericFields(SplitIntoStrings(text, kSeparatorsWithComma)) < 2) {
    text = row;
    decimal_separator_ = previous_decimal_separator;
  }
  field_index_ = 0;
  // Commas are decimal separators if the row has two numbers without being split at commas.
  const std::vector<std::string> tokens = SplitIntoStrings(text, kSeparatorsWithoutComma);
  is_comma_separated_ =
      CountNumericFields(tokens) < 2 ||
      std::ranges::any_of(
          tokens,
          [](const std::string& token) { return token.ends_with(',') || token.starts_with(','); });
  const std::string_view delimiters = is_comma_separated_ ? ",;|" : ";|";
  // A comma inside a quoted number is always a decimal separator.
  for (size_t opening_quote = 0, closing_quote = 0;
       (opening_quote = text.find('"', closing_quote)) != std::string::npos &&
       (closing_quote = text.find('"', opening_quote + 1)) != std::string::npos;
       ++closing_quote) {
    if (ParseSurveyNumber(text.substr(opening_quote + 1, closing_quote - opening_quote - 1)))
      std::replace(&text[opening_quote], &text[closing_quote], ',', kQuotedCommaPlaceholder);
  }
  text.erase(text.find_last_not_of(kSeparatorsWithComma) + 1);
  text.erase(0, text.find_first_not_of(kSeparatorsWithComma));
  // Fill empty fields with NaN, so that the later fields keep their column indices.
  for (size_t offset = 0; (offset = text.find_first_of(delimiters, offset)) != std::string::npos;
       ++offset) {
    const size_t next_offset = text.find_first_not_of(" \t\"", offset + 1);
    if (next_offset != std::string::npos && delimiters.contains(text[next_offset]))
      text.insert(offset + 1, kEmptyFieldPlaceholder);
  }
  fields_.clear();
  field_offsets_.clear();
  for (const std::string_view field :
       SplitFields(text, is_comma_separated_ ? kSeparatorsWithComma : kSeparatorsWithoutComma)) {
    std::ranges::replace(fields_.emplace_back(field), kQuotedCommaPlaceholder, ',');
    field_offsets_.push_back(field.data() - text.data());
  }
  row_text_ = std::move(text);
  std::ranges::replace(row_text_, kQuotedCommaPlaceholder, ',');
}

void SurveyReader::SplitTabularRow(std::string row) {
  constexpr int kMaxLinesPerRow = 16;  // A quoted cell may contain line breaks.
  std::optional<std::vector<std::string>> cells;
  for (int line_count = 1; !(cells = SplitIntoCells(row, header_->delimiter)); ++line_count) {
    if (line_count == kMaxLinesPerRow || next_line_index_ == lines_.size())
      ThrowError("a quote is not closed");
    row.append(" ").append(lines_[next_line_index_++].text);
  }
  if (!header_->FitCells(*cells)) {
    ThrowError(
        "the field count differs from that of the header or the other rows; quote the fields that "
        "contain spaces or commas");
  }
  cells_ = std::move(*cells);
}

bool SurveyReader::ReadNextRow() {
  cells_.clear();
  while (next_line_index_ < lines_.size()) {
    const std::span<const SurveyLine> lines = std::span(lines_).subspan(next_line_index_++);
    if (lines[0].is_comment) continue;
    line_number_ = lines[0].number;
    if (std::optional<SurveyHeader> header = ParseHeaderLine(lines, layout_)) {
      header_ = std::move(header);
      continue;
    }
    const std::string row = NormalizeSurveyRow(lines[0].text);
    if (!ContainsDigit(row)) continue;
    // The line that defines a scale bar is not a row of the table.
    const bool is_scale_bar = layout_.columns[0] == SurveyColumn::kPixelColumn &&
                              ToLower(SplitFields(row, kSeparatorsWithComma)[0]) == "bar";
    if (header_ && !header_->is_layout_order && !is_scale_bar) {
      SplitTabularRow(lines[0].text);
    } else {
      SplitRow(row);
    }
    return true;
  }
  return false;
}

bool SurveyReader::SeekColumn(SurveyColumn column) {
  if (!is_tabular_row())
    return std::ranges::contains(layout_.columns, column) && remaining_field_count() > 0;
  fields_.clear();
  field_index_ = 0;
  if (const std::vector<std::string> cells = GetCells(column); !cells.empty())
    fields_.push_back(JoinValues(cells, " "));
  return !fields_.empty();
}

std::vector<std::string> SurveyReader::GetCells(SurveyColumn column) const {
  std::vector<std::string> cells;
  for (size_t i = 0; i < cells_.size(); ++i) {
    if (header_->names[i].column == column && !cells_[i].empty()) cells.push_back(cells_[i]);
  }
  return cells;
}

size_t SurveyReader::CountLeadingNumbers() const {
  size_t end_index = field_index_;
  while (end_index < fields_.size() && ParseSurveyNumber(fields_[end_index])) ++end_index;
  return end_index - field_index_;
}

double SurveyReader::ReadNumber(std::string_view field_name) {
  return ReadNumericField(field_name, /*is_nan_allowed=*/false);
}

double SurveyReader::ReadNumberOrNan(std::string_view field_name) {
  return ReadNumericField(field_name, /*is_nan_allowed=*/true);
}

double SurveyReader::ReadNumericField(std::string_view field_name, bool is_nan_allowed) {
  if (remaining_field_count() == 0) ThrowError(std::format("missing field: {}", field_name));
  std::string field = ReadField();
  if (is_tabular_row())
    field = RemoveThousandsSeparators(NormalizeSurveyCell(field), decimal_separator_);
  const std::optional<double> number = ParseSurveyNumber(field);
  if (!number || (std::isnan(*number) && !is_nan_allowed))
    ThrowError(std::format("'{}' is not a valid {}", field.substr(0, 40), field_name));
  if (const size_t separator_index = field.find_first_of(".,");
      separator_index != std::string::npos) {
    if (decimal_separator_ != 0 && decimal_separator_ != field[separator_index]) {
      ThrowError(std::format(
          "'{}' has a different decimal separator than the preceding numbers; use a decimal point "
          "throughout, and no thousands separators",
          field));
    }
    decimal_separator_ = field[separator_index];
  }
  return *number;
}

std::string SurveyReader::ReadField() {
  return remaining_field_count() == 0 ? "" : fields_[field_index_++];
}

std::string SurveyReader::ReadLabel() {
  if (remaining_field_count() == 0 || is_tabular_row()) return ReadField();
  const size_t start = field_offsets_[field_index_];
  const bool is_quoted = start > 0 && row_text_[start - 1] == '"';
  const std::string_view terminators = is_comma_separated_ ? "\t;|\"," : "\t;|\"";
  const size_t end = is_quoted ? row_text_.find('"', start)
                               : std::min(row_text_.find_first_of(terminators, start),
                                          row_text_.find(" # ", start));
  while (remaining_field_count() > 0 && field_offsets_[field_index_] < end) ++field_index_;
  const std::string label =
      JoinValues(SplitFields(std::string_view(row_text_).substr(start, end - start), " \t"), " ");
  return label == kEmptyFieldPlaceholder ? "" : label;
}

std::string SurveyReader::ReadKnownLabel(const std::set<std::string>& label_keys) {
  for (size_t field_count = std::min(remaining_field_count(), kMaxNameFieldCount); field_count > 1;
       --field_count) {
    std::string label = JoinValues(std::span(fields_).subspan(field_index_, field_count), " ");
    if (!label_keys.contains(GetLabelKey(label))) continue;
    field_index_ += field_count;
    return label;
  }
  return ReadField();
}

std::string SurveyReader::GetLabelKey(const std::string& label) {
  return ToLower(NormalizeImageName(label));
}

const ImageEntry* SurveyReader::ReadImageName() {
  if (remaining_field_count() == 0) ThrowError("missing field: image name");
  // A name can contain separators, so try the longest run of fields first.
  for (size_t field_count = std::min(remaining_field_count(), kMaxNameFieldCount); field_count > 0;
       --field_count) {
    const std::string name = JoinValues(std::span(fields_).subspan(field_index_, field_count), " ");
    const std::vector<const ImageEntry*> matches = images_.FindImages(name);
    if (matches.empty()) continue;
    if (matches.size() > 1) {
      ThrowError(std::format("'{}' is ambiguous: it matches {} and {}; give the full relative path",
                             name, matches[0]->first, matches[1]->first));
    }
    if (IsDownscaledCopy(*matches[0])) {
      ThrowError(
          std::format("{} is ignored as a downscaled copy; give the name and the pixel "
                      "coordinates of its original",
                      matches[0]->first));
    }
    field_index_ += field_count;
    ++matched_row_count_;
    return matches[0];
  }
  unknown_image_descriptions_.push_back(
      std::format("line {}: '{}'", line_number(), fields_[field_index_].substr(0, 80)));
  return nullptr;
}

void SurveyReader::ReportUnknownImages(Progress& progress) const {
  const size_t unknown_count = unknown_image_descriptions_.size();
  if (unknown_count == 0) return;
  const std::string message = std::format(
      "{}, {} is not among the input images{}", source_name_, unknown_image_descriptions_[0],
      unknown_count > 1 ? std::format(", nor are the names in {} more rows", unknown_count - 1)
                        : "");
  if (matched_row_count_ == 0) throw Error("{}", message);
  progress.LogWarning(message);
}

std::string SurveyReader::GetSourceLocation() const {
  return std::format("{}, line {}", source_name_, line_number_);
}

void SurveyReader::ThrowError(std::string_view reason) const {
  throw Error("{}: {}", GetSourceLocation(), reason);
}

}  // namespace relievo

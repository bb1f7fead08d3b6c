#include "io/survey/survey_header.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "io/survey/survey_text.h"

namespace relievo {
namespace {

using SampleCells = std::vector<std::vector<std::string>>;

SampleCells SplitSampleRows(std::span<const std::string_view> rows, char delimiter) {
  SampleCells sample;
  for (const std::string_view row : rows) {
    if (auto cells = SplitIntoCells(row, delimiter)) sample.push_back(std::move(*cells));
  }
  return sample;
}

// Returns the first delimiter that gives the most coordinates. Spaces and commas also occur within
// cells, so a third number that only they reveal does not count against the others.
char DetectDelimiter(std::span<const std::string_view> rows) {
  return std::ranges::max(std::string_view("\t;|, "), {}, [&](char delimiter) {
    const int max_count = delimiter == ',' || delimiter == ' ' ? 3 : 2;
    int score = 0;
    for (const std::vector<std::string>& cells : SplitSampleRows(rows, delimiter)) {
      int number_count = 0;
      for (const std::string& cell : cells) number_count += ParseSurveyCell(cell) ? 1 : 0;
      score += number_count >= max_count ? 3 : number_count;
    }
    return score;
  });
}

enum class CellKind { kEmpty, kText, kInteger, kDecimal };

// A majority decides between text and numbers, so that an invalid row is reported as such.
CellKind ClassifyColumn(const SampleCells& sample, size_t column_index) {
  int text_count = 0, number_count = 0;
  bool has_fraction = false;
  for (const std::vector<std::string>& cells : sample) {
    if (column_index >= cells.size() || cells[column_index].empty()) continue;
    const std::string& cell = cells[column_index];
    const bool is_number = ParseSurveyCell(cell).has_value();
    ++(is_number ? number_count : text_count);
    has_fraction = has_fraction || (is_number && cell.find_first_of(".,") != std::string::npos);
  }
  if (text_count > number_count) return CellKind::kText;
  if (number_count == 0) return CellKind::kEmpty;
  return has_fraction ? CellKind::kDecimal : CellKind::kInteger;
}

// Returns the size of `names` if there is no such column.
size_t FindColumnIndex(std::span<const ColumnName> names, SurveyColumn column) {
  return std::ranges::find(names, column, &ColumnName::column) - names.begin();
}

void RenameColumn(SurveyColumn old_column, SurveyColumn new_column, SurveyHeader& header) {
  for (ColumnName& name : header.names) {
    if (name.column == old_column) name.column = new_column;
  }
}

// Keeps the name of the lowest rank for each column. Beside an image's name, a second X and Y are
// pixel coordinates.
void ResolveDuplicateNames(SurveyHeader& header) {
  using enum SurveyColumn;
  const std::vector<ColumnName> names = header.names;
  const bool needs_pixels = header.Contains(kImage) && !header.Contains(kPixelColumn);
  for (size_t i = 0; i < names.size(); ++i) {
    const SurveyColumn column = names[i].column;
    for (size_t j = 0; j < names.size() && column != kDescription; ++j) {
      if (names[j].column != column || std::pair(names[j].rank, j) >= std::pair(names[i].rank, i))
        continue;
      header.names[i].column = needs_pixels && column == kX   ? kPixelColumn
                               : needs_pixels && column == kY ? kPixelRow
                                                              : kUnknown;
    }
  }
}

// Receivers export both grid and geographic columns, and leave the former empty without a grid.
void SelectCoordinateColumns(const SampleCells& sample, SurveyHeader& header) {
  using enum SurveyColumn;
  const auto has_values = [&](SurveyColumn column) {
    return header.Contains(column) &&
           ClassifyColumn(sample, FindColumnIndex(header.names, column)) != CellKind::kEmpty;
  };
  const auto replace_column = [&](SurveyColumn column, SurveyColumn replacement) {
    RenameColumn(column, kUnknown, header);
    RenameColumn(replacement, column, header);
  };
  header.is_geographic =
      header.Contains(kLongitude) && header.Contains(kLatitude) && !has_values(kX);
  if (header.is_geographic) {
    replace_column(kX, kLongitude);
    replace_column(kY, kLatitude);
  }
  header.has_ellipsoidal_heights =
      has_values(kEllipsoidalHeight) && (header.is_geographic || !has_values(kZ));
  if (header.has_ellipsoidal_heights) replace_column(kZ, kEllipsoidalHeight);
}

// Unknown names in the usual positions are the label and the height, which must not be dropped.
void AssignUnknownColumns(const SampleCells& sample, const SurveyLayout& layout,
                          SurveyHeader& header) {
  using enum SurveyColumn;
  const auto assign = [&](SurveyColumn column, size_t index) {
    if (!header.Contains(column) && index < header.names.size() &&
        header.names[index].column == kUnknown)
      header.names[index].column = column;
  };
  const size_t height_index =
      std::max(FindColumnIndex(header.names, kX), FindColumnIndex(header.names, kY)) + 1;
  if (ClassifyColumn(sample, height_index) >= CellKind::kInteger) assign(kZ, height_index);
  if (std::ranges::contains(layout.columns, kLabel)) {
    assign(kLabel, 0);
    assign(kLabel, FindColumnIndex(header.names, kImage) + 1);
    return;
  }
  // In a list of image positions, the label is the image's name.
  if (!header.Contains(kImage)) RenameColumn(kLabel, kImage, header);
  assign(kImage, 0);
}

// In OpenDroneMap's order of image positions, a known angle or accuracy identifies the unknown
// names around it. Without one they may be anything, such as omega, phi and kappa.
void CompleteGeolocationOrder(const SurveyLayout& layout, SurveyHeader& header) {
  constexpr size_t kFirstAngleIndex = 4;
  if (!std::ranges::contains(layout.columns, SurveyColumn::kYaw)) return;
  const size_t count = std::min(header.names.size(), layout.columns.size());
  bool has_known_name = false;
  for (size_t i = 0; i < count; ++i) {
    if (header.names[i].column == SurveyColumn::kUnknown) continue;
    if (header.names[i].column != layout.columns[i]) return;
    has_known_name = i >= kFirstAngleIndex;
  }
  for (size_t i = kFirstAngleIndex; i < count && has_known_name; ++i) {
    if (!header.Contains(layout.columns[i])) header.names[i].column = layout.columns[i];
  }
}

bool HasRequiredColumns(const SurveyHeader& header, const SurveyLayout& layout) {
  using enum SurveyColumn;
  const auto is_named = [&](SurveyColumn column) { return header.Contains(column); };
  // Control points need no observations.
  if (layout.columns[0] == kX) return is_named(kX) && is_named(kY);
  return std::ranges::all_of(std::span(layout.columns).first(layout.required_count), is_named);
}

}  // namespace

bool SurveyHeader::Contains(SurveyColumn column) const {
  return FindColumnIndex(names, column) < names.size();
}

double SurveyHeader::GetMetersPerUnit(SurveyColumn column) const {
  return Contains(column) ? names[FindColumnIndex(names, column)].meters_per_unit : 0;
}

bool SurveyHeader::FitCells(std::vector<std::string>& cells) const {
  const bool ends_with_description = names.back().column == SurveyColumn::kDescription;
  if (delimiter == '\t' && cells.size() > names.size() &&
      cells.size() - std::ranges::count(cells, "") == names.size())
    std::erase(cells, "");  // Several tabs align the columns.
  if (delimiter == ' ') {
    // Only a final description may have any number of words.
    const bool is_description_longer = cells.size() > names.size() && ends_with_description &&
                                       !ParseSurveyCell(cells[names.size() - 1]);
    const bool is_description_missing = cells.size() + 1 == names.size() && ends_with_description;
    if (cells.size() != names.size() && !is_description_longer && !is_description_missing)
      return false;
  } else if (delimiter == ',' && cells.size() > names.size() && Contains(SurveyColumn::kX)) {
    // Unquoted commas may have split the numbers.
    if (!cells[FindColumnIndex(names, SurveyColumn::kX)].contains('.')) return false;
  }
  cells.resize(names.size());
  return true;
}

std::optional<SurveyHeader> ParseSurveyHeader(std::string_view row,
                                              std::span<const std::string_view> data_rows,
                                              const SurveyLayout& layout) {
  constexpr size_t kMaxColumnCount = 256;
  const size_t delimiter_offset = row.find_first_of("\t;,|");
  const char delimiter = delimiter_offset == std::string_view::npos ? ' ' : row[delimiter_offset];
  const std::vector<std::string> cells =
      SplitIntoCells(row, delimiter).value_or(std::vector<std::string>());
  if (cells.size() < 2 || cells.size() > kMaxColumnCount) return std::nullopt;
  SurveyHeader header;
  for (size_t i = 0; i < cells.size(); ++i) {
    const bool has_unit = delimiter == ' ' && i + 1 < cells.size() && cells[i + 1].starts_with('(');
    header.names.push_back(IdentifyColumn(has_unit ? cells[i] + cells[i + 1] : cells[i]));
    i += has_unit ? 1 : 0;
  }
  if (!header.Contains(SurveyColumn::kX) && !header.Contains(SurveyColumn::kLongitude) &&
      !header.Contains(SurveyColumn::kPixelColumn))
    return std::nullopt;
  const bool is_delimiter_shared = delimiter != ' ' && !data_rows.empty() &&
                                   std::ranges::count(data_rows[0], delimiter) >= 2 &&
                                   (delimiter != ',' || !data_rows[0].contains(';'));
  header.delimiter = is_delimiter_shared ? delimiter : DetectDelimiter(data_rows);
  const SampleCells sample = SplitSampleRows(data_rows, header.delimiter);
  ResolveDuplicateNames(header);
  // An unknown word, or "name" after "image", may be the second word of a name.
  const bool may_have_split_names =
      delimiter == ' ' && (header.Contains(SurveyColumn::kUnknown) ||
                           FindColumnIndex(header.names, SurveyColumn::kImage) + 1 ==
                               FindColumnIndex(header.names, SurveyColumn::kLabel));
  if (may_have_split_names && (sample.empty() || sample[0].size() != header.names.size()))
    return std::nullopt;
  SelectCoordinateColumns(sample, header);
  AssignUnknownColumns(sample, layout, header);
  CompleteGeolocationOrder(layout, header);
  if (!HasRequiredColumns(header, layout)) return std::nullopt;
  const auto [name, column] =
      std::ranges::mismatch(header.names, layout.columns, {}, &ColumnName::column);
  const bool has_only_extra_columns =
      column == layout.columns.end() &&
      std::all_of(name, header.names.end(),
                  [](const ColumnName& extra) { return extra.column == SurveyColumn::kUnknown; });
  header.is_layout_order = header.names.size() >= layout.required_count &&
                           (name == header.names.end() || has_only_extra_columns);
  return header;
}

std::optional<SurveyHeader> InferPointColumns(std::span<const std::string_view> data_rows) {
  using enum SurveyColumn;
  constexpr size_t kMaxColumnCount = 16;
  SurveyHeader header{.delimiter = DetectDelimiter(data_rows)};
  const SampleCells sample = SplitSampleRows(data_rows, header.delimiter);
  std::vector<CellKind> kinds(kMaxColumnCount);
  for (size_t i = 0; i < kMaxColumnCount; ++i) kinds[i] = ClassifyColumn(sample, i);
  const auto get_kind = [&](size_t i) { return i < kinds.size() ? kinds[i] : CellKind::kEmpty; };
  const auto count_numbers = [&](size_t first_index) {
    size_t count = 0;
    while (get_kind(first_index + count) >= CellKind::kInteger) ++count;
    return count;
  };
  const auto append = [&](SurveyColumn column) { header.names.push_back({column}); };

  if (kinds[0] != CellKind::kDecimal || count_numbers(0) > 3) append(kLabel);
  // A code, or the remaining words of the label, may precede the coordinates.
  for (size_t i = header.names.size(); i > 0 && i < kinds.size(); ++i) {
    const size_t number_count = count_numbers(i);
    const bool is_integer_code =
        kinds[i] == CellKind::kInteger && (number_count == 4 || number_count == 6) &&
        get_kind(i + 1) == CellKind::kDecimal && get_kind(i + 2) == CellKind::kDecimal;
    if (number_count > 0 && !is_integer_code) break;
    append(header.delimiter == ' ' ? kLabel : kDescription);
  }
  const size_t number_count = count_numbers(header.names.size());
  if (number_count < 2) return std::nullopt;
  append(kX);
  append(kY);
  if (number_count >= 3) append(kZ);
  if (number_count == 5) {
    append(kHorizontalAccuracy);
    append(kVerticalAccuracy);
  }
  if (!header.Contains(kLabel) && get_kind(header.names.size()) != CellKind::kEmpty) append(kLabel);
  append(kDescription);
  return header;
}

}  // namespace relievo

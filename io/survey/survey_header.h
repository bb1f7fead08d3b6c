#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/survey/survey_columns.h"

namespace relievo {

// The columns of a table. Its coordinates are `kX`, `kY` and `kZ`, even if they are geographic.
struct SurveyHeader {
  bool Contains(SurveyColumn column) const;
  // Returns 0 unless the name of `column` states a linear unit.
  double GetMetersPerUnit(SurveyColumn column) const;
  // Returns false if the `cells` of a row cannot be assigned to the columns unambiguously.
  bool FitCells(std::vector<std::string>& cells) const;

  std::vector<ColumnName> names;
  char delimiter = ' ';  // Of the data rows.
  bool is_geographic = false;
  bool has_ellipsoidal_heights = false;
  bool is_layout_order = false;  // It names the columns that a file without a header has.
};

// Returns nullopt unless `row` names the columns that a file of `layout` needs. `data_rows` is a
// sample of the rows below it.
std::optional<SurveyHeader> ParseSurveyHeader(std::string_view row,
                                              std::span<const std::string_view> data_rows,
                                              const SurveyLayout& layout);

// Returns the columns of a point file without a header, such as PNEZD or Pix4D's. The first of its
// coordinates is `kX`.
std::optional<SurveyHeader> InferPointColumns(std::span<const std::string_view> data_rows);

}  // namespace relievo

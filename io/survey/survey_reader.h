#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "io/survey/image_name_index.h"
#include "io/survey/survey_header.h"
#include "io/survey/survey_text.h"
#include "relievo/io/survey_files.h"

namespace relievo {

// Reads the rows of a hand-written or exported survey file, and detects its field, decimal and
// thousands separators. Below a header, a row is tabular: `SeekColumn` selects each of its cells.
// Otherwise its fields follow each other in the order of the layout.
class SurveyReader {
 public:
  // `image_sizes` must outlive the reader.
  SurveyReader(std::string_view bytes, std::string source_name, const ImageSizeMap& image_sizes,
               SurveyLayout layout);

  // Reads the lines before the first data row.
  CoordinateDeclaration ReadPreamble();
  const std::optional<SurveyHeader>& header() const { return header_; }
  void SetHeader(std::optional<SurveyHeader> header) { header_ = std::move(header); }
  // Returns some of the rows that follow.
  std::vector<std::string_view> SampleRows() const;
  bool IsImageName(const std::string& name) const { return !images_.FindImages(name).empty(); }

  // Advances to the next data row. Returns false at the end of the file.
  bool ReadNextRow();
  bool is_tabular_row() const { return !cells_.empty(); }
  // In a tabular row, makes the cell of `column` the only field. Returns whether `column` has a
  // value.
  bool SeekColumn(SurveyColumn column);
  // Returns the non-empty cells of `column`.
  std::vector<std::string> GetCells(SurveyColumn column) const;

  size_t remaining_field_count() const { return fields_.size() - field_index_; }
  // Counts the consecutive numeric fields at the current position.
  size_t CountLeadingNumbers() const;
  // These throw, naming `field_name`, if the next field is missing or invalid. `ReadNumberOrNan`
  // also accepts an empty field, "NaN", "NA" and "N/A".
  double ReadNumber(std::string_view field_name);
  double ReadNumberOrNan(std::string_view field_name);
  // Returns an empty string at the end of the row.
  std::string ReadField();
  // Consumes the rest of the current cell, which may contain spaces. Returns an empty string if
  // there is none.
  std::string ReadLabel();
  // Consumes the longest run of fields that is among `label_keys`, or else one field.
  std::string ReadKnownLabel(const std::set<std::string>& label_keys);
  // Returns a key that is equal for labels that differ only in case or in their separators.
  static std::string GetLabelKey(const std::string& label);
  // Consumes an image name, which may span several fields. If no image matches, records the name
  // for `ReportUnknownImages` and returns null.
  const ImageEntry* ReadImageName();
  // Warns about the recorded names. Throws if there are some, but no row matched an image.
  void ReportUnknownImages(Progress& progress) const;

  int line_number() const { return line_number_; }
  std::string GetSourceLocation() const;
  [[noreturn]] void ThrowError(std::string_view reason) const;

 private:
  double ReadNumericField(std::string_view field_name, bool is_nan_allowed);
  void SplitRow(std::string_view row);
  void SplitTabularRow(std::string row);

  std::string source_name_;
  std::vector<SurveyLine> lines_;
  size_t next_line_index_ = 0;
  int line_number_ = 0;
  ImageNameIndex images_;
  SurveyLayout layout_;
  std::optional<SurveyHeader> header_;
  std::vector<std::string> cells_;
  std::string row_text_;
  bool is_comma_separated_ = false;
  std::vector<size_t> field_offsets_;  // In `row_text_`.
  std::vector<std::string> fields_;
  size_t field_index_ = 0;
  char decimal_separator_ = 0;  // 0 until a number determines it.
  int matched_row_count_ = 0;
  std::vector<std::string> unknown_image_descriptions_;
};

}  // namespace relievo

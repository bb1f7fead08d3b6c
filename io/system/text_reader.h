#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "relievo/core/text.h"
#include "relievo/io/file.h"

namespace relievo {

// Returns whether `text` starts with # and is not a spreadsheet's error value, such as #REF!.
bool IsCommentText(std::string_view text);

// Reads a text file as rows of fields. Accepts any line ending and a UTF-8 byte order mark, and
// skips blank lines and # comments. Errors name the file and the line number.
class TextReader {
 public:
  // File size limits, for user-edited files and for COLMAP text models.
  static constexpr size_t kMaxUserFileBytes = size_t{64} << 20;
  static constexpr size_t kMaxModelFileBytes = size_t{4} << 30;

  explicit TextReader(const Path& path, std::string_view separators = " \t",
                      size_t max_bytes = kMaxUserFileBytes);
  // Reads `text`, and names `path` in errors.
  TextReader(std::string text, Path path, std::string_view separators);

  // Returns the next line, even if it is blank or a comment, or nullopt at the end of the file.
  std::optional<std::string_view> ReadNextLine();
  // Advances to the next row. Returns false at the end of the file.
  bool ReadNextRow();
  int line_number() const { return line_number_; }
  size_t remaining_field_count() const { return fields_.size() - field_index_; }
  bool IsNumericRow() const;

  // These consume the next field. If it is missing or invalid, the error names `field_name`.
  std::string_view ReadField(std::string_view field_name);
  std::string ReadUppercaseField(std::string_view field_name);
  template <typename T>
  T ReadNumber(std::string_view field_name) {
    const std::string_view field = ReadField(field_name);
    const std::optional<T> value = ParseNumber<T>(field);
    if (!value) ThrowInvalidField(field, field_name);
    return *value;
  }
  // Consumes the remaining fields, and returns them with their separators.
  std::string_view ReadRemainder(std::string_view field_name);

  [[noreturn]] void ThrowError(std::string_view reason) const;
  [[noreturn]] void ThrowInvalidField(std::string_view field, std::string_view field_name) const;

 private:
  Path path_;
  std::string_view separators_;
  std::string text_;
  size_t next_line_offset_ = 0;
  int line_number_ = 0;
  std::vector<std::string_view> fields_;
  size_t field_index_ = 0;
};

}  // namespace relievo

#include "relievo/core/text.h"

#include <algorithm>
#include <cstddef>

namespace relievo {

std::string ToLower(std::string_view text) {
  std::string result(text);
  for (char& letter : result) letter += letter >= 'A' && letter <= 'Z' ? 'a' - 'A' : 0;
  return result;
}

std::string ToUpper(std::string_view text) {
  std::string result(text);
  for (char& letter : result) letter += letter >= 'a' && letter <= 'z' ? 'A' - 'a' : 0;
  return result;
}

std::string ReplaceFirst(std::string text, std::string_view pattern, std::string_view replacement) {
  const size_t offset = text.find(pattern);
  return offset == std::string::npos ? text : text.replace(offset, pattern.size(), replacement);
}

std::vector<std::string_view> SplitFields(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> fields;
  size_t offset = 0;
  while ((offset = text.find_first_not_of(separators, offset)) != std::string_view::npos) {
    fields.push_back(text.substr(offset, text.find_first_of(separators, offset) - offset));
    offset += fields.back().size();
  }
  return fields;
}

std::string SummarizeNames(std::span<const std::string> names) {
  constexpr size_t kMaxListedCount = 8;
  std::string text = JoinValues(names.first(std::min(names.size(), kMaxListedCount)), ", ");
  if (names.size() > kMaxListedCount) {
    text += std::format(" and {} more", names.size() - kMaxListedCount);
  }
  return text;
}

}  // namespace relievo

#include "io/metadata/xmp_packet.h"

#include <algorithm>
#include <cmath>

#include "relievo/core/text.h"

namespace relievo {
namespace {

constexpr std::string_view kXmlWhitespace = " \r\n\t";

std::string_view TrimXmlWhitespace(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kXmlWhitespace), text.size()));
  return text.substr(0, text.find_last_not_of(kXmlWhitespace) + 1);
}

}  // namespace

std::vector<double> ParseNumberList(std::string_view text) {
  std::vector<double> numbers;
  for (const std::string_view field : SplitFields(text, ", \r\n\t")) {
    const size_t slash_index = field.find('/');
    const double numerator = ParseNumber<double>(field.substr(0, slash_index)).value_or(NAN);
    const double denominator =
        slash_index == field.npos
            ? 1
            : ParseNumber<double>(field.substr(slash_index + 1)).value_or(NAN);
    numbers.push_back(numerator / denominator);
    if (!std::isfinite(numbers.back())) return {};
  }
  return numbers;
}

std::vector<std::string_view> XmpPacket::FindItems(std::string_view name) const {
  for (size_t offset = 0; (offset = text_.find(name, offset)) != text_.npos;) {
    std::string_view suffix = text_.substr(offset += name.size());
    if (suffix.starts_with('=')) {  // An attribute, in either kind of quotes.
      suffix = TrimXmlWhitespace(suffix.substr(1));
      if (suffix.empty()) break;
      return {TrimXmlWhitespace(suffix.substr(1, suffix.find(suffix[0], 1) - 1))};
    }
    // An element's start tag may have attributes or be self-closing.
    if (suffix.empty() || (suffix[0] != '>' && !kXmlWhitespace.contains(suffix[0]))) continue;
    if (suffix.substr(0, suffix.find('>')).ends_with('/')) break;
    const std::string_view element = suffix.substr(0, suffix.find(name));
    std::vector<std::string_view> items;
    for (size_t start = 0; (start = element.find('>', start)) != element.npos;) {
      ++start;
      const std::string_view item =
          TrimXmlWhitespace(element.substr(start, element.find('<', start) - start));
      if (!item.empty()) items.push_back(item);
      start += item.size();
    }
    return items;
  }
  return {};
}

std::string_view XmpPacket::GetText(std::string_view name) const {
  const std::vector<std::string_view> items = FindItems(name);
  return items.empty() ? "" : items[0];
}

std::vector<double> XmpPacket::GetNumbers(std::string_view name) const {
  std::vector<double> numbers;
  for (const std::string_view item : FindItems(name)) {
    const std::vector<double> item_numbers = ParseNumberList(item);
    if (item_numbers.empty()) return {};
    numbers.append_range(item_numbers);
  }
  return numbers;
}

double XmpPacket::GetNumber(std::initializer_list<std::string_view> names) const {
  for (const std::string_view name : names) {
    const std::string_view text = GetText(name);
    const std::vector<double> numbers =
        ParseNumberList(text.substr(0, text.find_first_of(kXmlWhitespace)));
    if (numbers.size() == 1) return numbers[0];
  }
  return NAN;
}

}  // namespace relievo

#include "io/models/ply_header.h"

#include <algorithm>
#include <format>
#include <span>

#include "relievo/core/error.h"
#include "relievo/core/text.h"

namespace relievo {
namespace {

using PlyFields = std::span<const std::string_view>;

std::optional<size_t> FindPlyType(std::string_view name) {
  const auto* type = std::ranges::find_if(
      kPlyTypes, [&](const PlyType& entry) { return entry.name == name || entry.alias == name; });
  if (type == kPlyTypes.end()) return std::nullopt;
  return type - kPlyTypes.begin();
}

// The syntax is `property TYPE NAME` or `property list COUNT_TYPE ITEM_TYPE NAME`.
std::optional<PlyProperty> ParsePlyProperty(PlyFields fields) {
  const bool is_list = fields.size() > 1 && fields[1] == "list";
  const size_t name_index = is_list ? 4 : 2;
  if (fields.size() <= name_index) return std::nullopt;
  const std::optional<size_t> type_index = FindPlyType(fields[name_index - 1]);
  const std::optional<size_t> count_type_index = is_list ? FindPlyType(fields[2]) : std::nullopt;
  if (!type_index || (is_list && !count_type_index)) return std::nullopt;
  return PlyProperty{std::string(fields[name_index]), *type_index, count_type_index};
}

void ParsePlacementComment(PlyFields fields, Placement& placement) {
  if (fields.size() > 2 && fields[1] == "crs")
    placement.crs.assign(fields[2].begin(), fields.back().end());
  if (fields.size() != 5 || fields[1] != "offset") return;
  for (int axis = 0; axis < 3; ++axis)
    placement.offset[axis] = ParseNumber<double>(fields[2 + axis]).value_or(0);
}

// Adds a comment, element or property line to `header`. Returns false if it is malformed.
bool ParsePlyDeclaration(PlyFields fields, PlyHeader& header) {
  if (fields[0] == "comment") {
    ParsePlacementComment(fields, header.placement);
  } else if (fields[0] == "element") {
    const auto record_count = fields.size() > 2 ? ParseNumber<size_t>(fields[2]) : std::nullopt;
    if (!record_count) return false;
    header.elements.push_back({std::string(fields[1]), *record_count});
  } else if (fields[0] == "property") {
    const std::optional<PlyProperty> property = ParsePlyProperty(fields);
    if (!property || header.elements.empty()) return false;
    header.elements.back().properties.push_back(*property);
  }
  return true;
}

}  // namespace

PlyHeader ReadPlyHeader(const Path& path) {
  constexpr size_t kMaxHeaderBytes = 1 << 16;
  constexpr std::array<std::string_view, 3> kEncodingNames = {"ascii", "binary_little_endian",
                                                              "binary_big_endian"};
  const std::string file_prefix = BinaryReader(path).ReadUpTo(kMaxHeaderBytes);
  if (!file_prefix.starts_with("ply") && !file_prefix.starts_with("\xEF\xBB\xBFply"))
    throw Error("cannot read {}: it is not a PLY file", path.string());
  PlyHeader header;
  bool has_format = false;
  for (int line_number = 1;; ++line_number) {
    const size_t line_end = file_prefix.find('\n', header.size_bytes);
    if (line_end == std::string::npos)
      throw Error("cannot read {}: its header is truncated before end_header", path.string());
    const std::vector<std::string_view> fields = SplitFields(
        std::string_view(file_prefix).substr(header.size_bytes, line_end - header.size_bytes),
        " \t\r");
    header.size_bytes = line_end + 1;
    if (fields.empty()) continue;
    if (fields[0] == "end_header") break;
    const std::string_view line(fields[0].begin(), fields.back().end());
    bool is_valid = ParsePlyDeclaration(fields, header);
    if (fields[0] == "format") {
      const auto* name = std::ranges::find(kEncodingNames, fields.size() > 1 ? fields[1] : "");
      is_valid = has_format = name != kEncodingNames.end();
      if (is_valid) header.encoding = static_cast<PlyEncoding>(name - kEncodingNames.begin());
    }
    if (!is_valid) {
      throw Error("{}, line {}: '{}' is not a valid PLY declaration", path.string(), line_number,
                  line.substr(0, 60));
    }
    if (fields[0] == "comment" ||
        (!header.elements.empty() && header.elements.back().name == "vertex"))
      header.comment_and_vertex_lines += std::format("{}\n", line);
  }
  if (!has_format) throw Error("cannot read {}: its header has no format line", path.string());
  return header;
}

}  // namespace relievo

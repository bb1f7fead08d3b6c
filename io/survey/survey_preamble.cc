#include "io/survey/survey_preamble.h"

#include <algorithm>
#include <array>
#include <format>
#include <utility>

#include "relievo/core/text.h"

namespace relievo {
namespace {

struct NumberCounts {
  int total = 0, decimal = 0;
};

// Commas may be separators or decimal commas, so both readings are counted.
NumberCounts CountRowNumbers(std::string_view row) {
  NumberCounts max_counts;
  for (const std::string_view separators : {kSeparatorsWithComma, kSeparatorsWithoutComma}) {
    NumberCounts counts;
    for (const std::string_view field : SplitFields(row, separators)) {
      if (!ParseSurveyCell(field)) continue;
      ++counts.total;
      counts.decimal += field.find_first_of(".,") != std::string_view::npos ? 1 : 0;
    }
    max_counts = {std::max(max_counts.total, counts.total),
                  std::max(max_counts.decimal, counts.decimal)};
  }
  return max_counts;
}

// Removes what a spreadsheet adds to a line: padding, and quotes around the cells of WKT.
std::string UnquotePreambleLine(const std::string& line) {
  const auto cells = line.contains("\"\"") ? SplitIntoCells(line, ',') : std::nullopt;
  const bool is_requoted = cells && line.starts_with('"');
  return std::string(TrimCharacters(is_requoted ? JoinValues(*cells, ",") : line, " \t,;|\"'#"));
}

// Returns the value of a line such as Metashape's "CoordinateSystem: PROJCS[...]".
std::optional<std::string> FindCrsValue(const std::string& text) {
  const size_t key_length = text.find_first_of(":=,;\t");
  if (key_length == std::string::npos) return std::nullopt;
  const std::string key =
      JoinValues(SplitIntoStrings(ToLower(text.substr(0, key_length)), " _"), "");
  constexpr std::array<std::string_view, 4> kKeys = {"coordinatesystem", "crs", "srs",
                                                     "projection"};
  if (!std::ranges::contains(kKeys, key)) return std::nullopt;
  return std::string(TrimCharacters(std::string_view(text).substr(key_length), " \t:=,;\""));
}

bool StartsWithSiteGridName(const std::string& text) {
  return ToLower(text.substr(0, text.find_first_of(" \t,;:(-_"))) == "local";
}

// The candidates for the CRS of a file, in order of precedence.
struct CrsCandidates {
  void AddLine(const std::string& text, bool is_comment, std::string source_location) {
    const std::optional<std::string> value = FindCrsValue(text);
    CrsDeclaration declaration{value.value_or(text), std::move(source_location)};
    const auto keep_first = [&](std::optional<CrsDeclaration>& candidate) {
      if (!candidate) candidate = declaration;
    };
    if (is_comment && !value && !ToLower(text).starts_with("epsg")) return;
    if (HasCrsSyntax(declaration.text)) {
      keep_first(is_comment ? commented_crs : crs);
    } else if (StartsWithSiteGridName(declaration.text)) {
      // A title can also start with "Local".
      if (!site_grid || declaration.text.size() < site_grid->text.size()) site_grid = declaration;
    } else {
      keep_first(value ? name : title);
    }
  }

  std::optional<CrsDeclaration> crs, site_grid, commented_crs, name, title;
};

}  // namespace

bool HasCrsSyntax(std::string_view text) {
  constexpr std::array<std::string_view, 6> kWktPrefixes = {"local_cs[", "projc",       "geogc",
                                                            "compd_cs",  "compoundcrs", "engcrs"};
  constexpr std::array<std::string_view, 5> kNamePrefixes = {"epsg", "esri:", "wgs", "utm",
                                                             "engineeringcrs"};
  const std::string lowercase_text = ToLower(text);
  const auto is_prefix = [&](std::string_view prefix) {
    return lowercase_text.starts_with(prefix);
  };
  if (lowercase_text.contains("+proj") || std::ranges::any_of(kWktPrefixes, is_prefix)) return true;
  // A data row may start with a label such as UTM1.
  return std::ranges::any_of(kNamePrefixes, is_prefix) &&
         (text.contains('[') || CountRowNumbers(text).decimal < 2);
}

std::vector<std::string_view> SampleDataRows(std::span<const SurveyLine> lines) {
  constexpr size_t kMaxLineCount = 200;
  std::vector<std::string_view> rows;
  for (const SurveyLine& line : lines.first(std::min(lines.size(), kMaxLineCount))) {
    if (!line.is_comment && ContainsDigit(line.text) && !HasCrsSyntax(line.text))
      rows.emplace_back(line.text);
  }
  return rows;
}

std::optional<SurveyHeader> ParseHeaderLine(std::span<const SurveyLine> lines,
                                            const SurveyLayout& layout) {
  std::string row = lines[0].text;
  // The parameters of a PROJ string and the axes of WKT are not column names.
  if (ToLower(row).contains("+proj=") || row.contains("[\"") || CountRowNumbers(row).total > 1)
    return std::nullopt;
  if (lines[0].is_comment) row.erase(row.find('#'), 1);
  // Most lines are rejected by their names alone, without the cost of a sample.
  const std::vector<std::string> words = SplitIntoStrings(row, ",;|\t ");
  const auto is_known = [](const std::string& word) {
    return IdentifyColumn(word).column != SurveyColumn::kUnknown;
  };
  if (std::ranges::count_if(words, is_known) < 2) return std::nullopt;
  return ParseSurveyHeader(row, SampleDataRows(lines.subspan(1)), layout);
}

SurveyPreamble ParseSurveyPreamble(std::span<const SurveyLine> lines,
                                   const std::string& source_name, const SurveyLayout& layout) {
  SurveyPreamble preamble;
  CrsCandidates candidates;
  std::optional<size_t> declared_line_count;  // Up to the last line that is not a title.
  size_t index = 0;
  for (; index < lines.size(); ++index) {
    const SurveyLine& line = lines[index];
    if (std::optional<SurveyHeader> header = ParseHeaderLine(lines.subspan(index), layout)) {
      if (!line.is_comment || !preamble.header) preamble.header = std::move(header);
      declared_line_count = index + 1;
      continue;
    }
    const std::string text = UnquotePreambleLine(line.text);
    const bool is_crs = HasCrsSyntax(FindCrsValue(text).value_or(text));
    if (!line.is_comment && !is_crs) {
      const NumberCounts counts = CountRowNumbers(text);
      if (counts.decimal >= 2 || counts.total >= (declared_line_count ? 2 : 3)) break;
    }
    const bool is_first_crs = !line.is_comment && !candidates.crs;
    if (is_first_crs && (is_crs || StartsWithSiteGridName(text))) declared_line_count = index + 1;
    // Below a header, any other line is a data row.
    if (!preamble.header || declared_line_count == index + 1 || line.is_comment)
      candidates.AddLine(text, line.is_comment,
                         std::format("{}, line {}", source_name, line.number));
  }
  preamble.line_count = declared_line_count.value_or(index);
  preamble.declaration = {.source_name = source_name,
                          .crs = candidates.crs         ? candidates.crs
                                 : candidates.site_grid ? candidates.site_grid
                                                        : candidates.commented_crs,
                          .crs_name = candidates.name ? candidates.name : candidates.title};
  return preamble;
}

}  // namespace relievo

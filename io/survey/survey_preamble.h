#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/survey/survey_header.h"
#include "io/survey/survey_text.h"
#include "relievo/io/survey_files.h"

namespace relievo {

// The titles, CRS line and header row that precede the data rows of a survey file.
struct SurveyPreamble {
  CoordinateDeclaration declaration;
  std::optional<SurveyHeader> header;
  size_t line_count = 0;
};

SurveyPreamble ParseSurveyPreamble(std::span<const SurveyLine> lines,
                                   const std::string& source_name, const SurveyLayout& layout);

// Returns whether `text` starts like an authority code, a PROJ string, WKT or a UTM zone.
bool HasCrsSyntax(std::string_view text);

// Returns the first of `lines` that may be data rows.
std::vector<std::string_view> SampleDataRows(std::span<const SurveyLine> lines);

// Returns the header that `lines[0]` is, if any.
std::optional<SurveyHeader> ParseHeaderLine(std::span<const SurveyLine> lines,
                                            const SurveyLayout& layout);

}  // namespace relievo

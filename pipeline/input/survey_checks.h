#pragma once

#include <vector>

#include "pipeline/input/input_set.h"
#include "relievo/core/error.h"
#include "relievo/pipeline/check.h"

// Checks of the survey inputs against each other, which need no reconstruction. Each returns the
// problems that make a run fail, and reports the others to `progress`.
namespace relievo {

// Checks that there are enough control points with enough observations, or else GNSS positions.
std::vector<PreflightProblem> CheckControlPoints(const SurveyInputs& survey,
                                                 const ReconstructOptions& options,
                                                 Progress& progress);

// Checks --boundary and --resolution against the site that the GNSS positions or GCPs span.
std::vector<PreflightProblem> CheckMapOptionsAgainstSite(const InputSet& inputs,
                                                         const MapStageOptions& options,
                                                         Progress& progress);

// Runs both checks.
inline std::vector<PreflightProblem> CheckSurveyInputs(const InputSet& inputs,
                                                       const ReconstructOptions& options,
                                                       Progress& progress) {
  std::vector<PreflightProblem> problems = CheckControlPoints(inputs.survey, options, progress);
  problems.append_range(CheckMapOptionsAgainstSite(inputs, options.maps, progress));
  return problems;
}

inline void ValidateSurveyInputs(const InputSet& inputs, const ReconstructOptions& options,
                                 Progress& progress) {
  const std::vector<PreflightProblem> problems = CheckSurveyInputs(inputs, options, progress);
  if (!problems.empty()) throw Error("{}", problems[0].message);
}

}  // namespace relievo

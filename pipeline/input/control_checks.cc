#include <algorithm>
#include <cmath>
#include <format>
#include <ranges>

#include "pipeline/input/survey_checks.h"
#include "pipeline/targets/missing_marks.h"
#include "pipeline/targets/target_search.h"
#include "relievo/core/text.h"

namespace relievo {
namespace {

bool IsMarkedInTwoImages(const Marker& marker) {
  return std::ranges::any_of(marker.observations, [&](const MarkerObservation& observation) {
    return observation.image_name != marker.observations[0].image_name;
  });
}

void ReportSingleObservations(const Path& gcp_path, std::span<const std::string> labels,
                              size_t marker_count, Progress& progress) {
  constexpr VerdictThresholds kThresholds{0.25, INFINITY};
  if (labels.empty()) return;
  const double fraction = static_cast<double>(labels.size()) / static_cast<double>(marker_count);
  const std::string description =
      std::format("{}: {} of {} points are marked in only one image, so they are not used: {}",
                  gcp_path.string(), labels.size(), marker_count, SummarizeNames(labels));
  if (fraction <= kThresholds.max_good) return progress.LogWarning(description);
  progress.ReportFinding({"single_observation_markers", kThresholds.Classify(fraction),
                          std::format("{} (limit {:.0f}%). Mark each point in at least 2 images.",
                                      description, 100 * kThresholds.max_good),
                          fraction, kThresholds.max_good});
}

// Fewer than 3 points leave the rotation about their connecting line undetermined.
void ReportFewGcps(const Path& gcp_path, size_t gcp_count, bool has_gnss, Progress& progress) {
  constexpr size_t kMinGcpCount = 3;
  if (gcp_count >= kMinGcpCount) return;
  if (has_gnss) {
    return progress.LogWarning(
        std::format("{}: only {} GCP(s) are usable, so the GPS positions determine the tilt",
                    gcp_path.string(), gcp_count));
  }
  progress.ReportFinding(
      {"few_gcps", VerdictLevel::kDoubtful,
       std::format("{}: only {} GCPs are usable (minimum {}) and there are no GPS positions, so "
                   "the tilt about the line through them is assumed. Add GCPs off that line.",
                   gcp_path.string(), gcp_count, kMinGcpCount),
       static_cast<double>(gcp_count), kMinGcpCount});
}

}  // namespace

std::vector<PreflightProblem> CheckControlPoints(const SurveyInputs& survey,
                                                 const ReconstructOptions& options,
                                                 Progress& progress) {
  if (options.cameras) return {};
  const bool has_gnss =
      std::ranges::any_of(survey.acquisition_tags | std::views::values,
                          [](const AcquisitionTags& tags) { return tags.gnss.has_value(); });
  const GeoreferenceOptions& georeference = options.georeference;
  if (!georeference.gcp_path) {
    if (has_gnss || !(georeference.crs || georeference.geolocation_path || survey.boundary))
      return {};
    return {{"missing_georeference",
             "the model cannot be georeferenced: there are no GPS positions or control points; "
             "add --gcp or --geo with valid positions, or omit --crs and --boundary",
             /*is_fatal=*/true}};
  }
  const bool should_detect_targets = HasUnmarkedPoints(survey.markers);
  size_t marker_count = 0, gcp_count = 0, usable_gcp_count = 0;
  std::vector<std::string> unusable_labels;
  for (const Marker& marker : survey.markers) {
    if (marker.role == Marker::Role::kScaleBarEnd) continue;
    ++marker_count;
    const bool is_usable = should_detect_targets || IsMarkedInTwoImages(marker);
    if (!is_usable) unusable_labels.push_back(marker.label);
    if (marker.role != Marker::Role::kGcp) continue;
    ++gcp_count;
    if (is_usable) ++usable_gcp_count;
  }
  ReportSingleObservations(*georeference.gcp_path, unusable_labels, marker_count, progress);
  // GPS positions do not give the heading of a site grid.
  const bool is_gnss_usable = has_gnss && !survey.reference_systems.marker_crs->is_local;
  if (const size_t min_count = is_gnss_usable ? 1 : 3;
      should_detect_targets && (marker_count < min_count || marker_count > kMaxTargetPointCount)) {
    return {{"insufficient_control",
             std::format("{}: some of its {} points have no marks, but target detection needs from "
                         "{} to {} points{}; "
                         "mark them with `relievo view`",
                         georeference.gcp_path->string(), marker_count, min_count,
                         kMaxTargetPointCount, is_gnss_usable ? "" : " without GPS"),
             /*is_fatal=*/true}};
  }
  if (has_gnss && gcp_count == 0) return {};
  if (usable_gcp_count < (is_gnss_usable ? 1 : 2)) {
    return {{"insufficient_control",
             std::format("{}: {} of {} GCPs are marked in at least 2 images, but {} required; add "
                         "observations, with the same coordinates in each row of a point",
                         georeference.gcp_path->string(), usable_gcp_count, gcp_count,
                         is_gnss_usable ? "at least 1 is" : "without GPS at least 2 are"),
             /*is_fatal=*/true}};
  }
  ReportFewGcps(*georeference.gcp_path, usable_gcp_count, has_gnss, progress);
  return {};
}

}  // namespace relievo

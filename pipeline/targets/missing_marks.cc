#include "pipeline/targets/missing_marks.h"

#include <cmath>
#include <format>
#include <ranges>
#include <vector>

#include "pipeline/targets/target_search.h"
#include "relievo/core/error.h"
#include "relievo/core/text.h"
#include "relievo/io/control_list.h"

namespace relievo {
namespace {

constexpr std::string_view kManualMarkingAdvice =
    "Check the coordinates and their CRS, or mark the points with `relievo view`";

bool CanBeTriangulated(const Marker& marker) { return marker.observations.size() >= 2; }

struct DetectionOutcome {
  size_t found_count = 0, mark_count = 0;
  size_t marked_count = 0;  // Of the points that the user marked.
  std::vector<std::string> missing_labels, outside_labels;
};

void CheckDetectedGcpCount(const Survey& survey, const TargetAssignment& assignment,
                           const DetectionOutcome& outcome) {
  constexpr size_t kMinGcpCount = 3;
  size_t usable_count = 0, visible_count = 0, listed_count = 0;
  for (const auto& [marker, target] : std::views::zip(survey.markers, assignment.targets)) {
    if (marker.role != Marker::Role::kGcp) continue;
    ++listed_count;
    visible_count += target.is_in_view ? 1 : 0;
    usable_count += CanBeTriangulated(marker) ? 1 : 0;
  }
  // With GNSS, one GCP that the user marked suffices, as it does without detection.
  const size_t required_count =
      outcome.found_count == 0 && usable_count > 0 && assignment.has_gnss_prior
          ? 1
          : std::clamp<size_t>(visible_count, 1, kMinGcpCount);
  if (listed_count == 0 || usable_count >= required_count) return;
  throw Error(
      "target detection found {} of {} GCPs, but {} are required{}{}. Not found: {}. {}, after a "
      "run with --until sparse and without --gcp",
      usable_count, listed_count, required_count, assignment.failure_reason.empty() ? "" : ": ",
      assignment.failure_reason, SummarizeNames(outcome.missing_labels), kManualMarkingAdvice);
}

void ReportMissingTargets(const DetectionOutcome& outcome, std::string_view failure_reason,
                          Progress& progress) {
  constexpr VerdictThresholds kThresholds{0.35, INFINITY};
  if (!outcome.outside_labels.empty()) {
    progress.LogWarning("fewer than 2 images cover these points: " +
                        JoinValues(outcome.outside_labels, ", "));
  }
  const size_t missing_count = outcome.missing_labels.size(),
               sought_count = missing_count + outcome.found_count + outcome.marked_count;
  if (missing_count == 0) return;
  const double fraction = static_cast<double>(missing_count) / static_cast<double>(sought_count);
  const std::string description =
      std::format("{} of {} points have no unambiguous target, so they are not used: {}",
                  missing_count, sought_count, JoinValues(outcome.missing_labels, ", "));
  if (fraction <= kThresholds.max_good)
    return progress.LogWarning(std::format("{}. {}", description, kManualMarkingAdvice));
  progress.ReportFinding(
      {"missing_targets", kThresholds.Classify(fraction),
       std::format("{} (limit {:.0f}%){}{}. {}.", description, 100 * kThresholds.max_good,
                   failure_reason.empty() ? "" : "; ", failure_reason, kManualMarkingAdvice),
       fraction, kThresholds.max_good});
}

// With fewer points, a wrong target may fit as well as the right one.
Finding EvaluateTargetRedundancy(size_t count, bool has_gnss_prior) {
  const size_t min_count = has_gnss_prior ? 3 : 4;
  return {
      "unconfirmed_targets", count < min_count ? VerdictLevel::kDoubtful : VerdictLevel::kGood,
      std::format("Only {} points have marks (minimum {}), too few to confirm that the detected "
                  "targets are the surveyed ones. Review the marks with `relievo view`, and "
                  "then pass them to --gcp.",
                  count, min_count),
      static_cast<double>(count), static_cast<double>(min_count)};
}

}  // namespace

void DetectMissingMarks(std::span<const InputImage> images, const SparseModel& model,
                        const TargetTaskRunner& run_tasks, Survey& survey, Progress& progress) {
  const TargetAssignment assignment = SearchForTargets(images, survey, model, run_tasks);
  DetectionOutcome outcome;
  for (const auto& [marker, target] : std::views::zip(survey.markers, assignment.targets)) {
    if (marker.role == Marker::Role::kScaleBarEnd) continue;
    if (CanBeTriangulated(marker)) {
      ++outcome.marked_count;
      continue;
    }
    const std::vector<MarkerObservation> observations = ListNewObservations(marker, target, model);
    marker.observations.append_range(observations);
    outcome.mark_count += observations.size();
    if (CanBeTriangulated(marker)) {
      ++outcome.found_count;
    } else {
      (target.is_in_view ? outcome.missing_labels : outcome.outside_labels).push_back(marker.label);
    }
  }
  CheckDetectedGcpCount(survey, assignment, outcome);
  progress.LogInfo(
      std::format("detected {} targets, with {} marks", outcome.found_count, outcome.mark_count));
  ReportMissingTargets(outcome, assignment.failure_reason, progress);
  if (outcome.found_count == 0) return;
  progress.ReportFinding(EvaluateTargetRedundancy(outcome.found_count + outcome.marked_count,
                                                  assignment.has_gnss_prior));
}

std::string FormatDetectedMarks(const InputSet& inputs, const Georeference& georeference) {
  std::vector<Marker> markers = inputs.survey.markers;
  for (uint32_t i = 0; i < markers.size(); ++i) {
    if (std::ranges::contains(georeference.summary.outlier_gcp_indices, i)) continue;
    const std::vector<MarkerObservation>& observations =
        georeference.survey.markers[i].observations;
    // The detected observations follow the user's.
    for (size_t j = markers[i].observations.size(); j < observations.size(); ++j) {
      if (georeference.triangulated_markers[i].inlier_mask[j])
        markers[i].observations.push_back(observations[j]);
    }
  }
  for (const InputImage& image : inputs.images) {
    if (image.is_mirrored) FlipMarkerObservations(image, markers);
  }
  return FormatGcpFile(inputs.survey.reference_systems.marker_crs->code, markers);
}

}  // namespace relievo

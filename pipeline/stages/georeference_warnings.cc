#include "pipeline/stages/georeference_warnings.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <ranges>
#include <string>
#include <utility>
#include <vector>

#include "relievo/core/text.h"

namespace relievo {

double ComputeMarkerResidualNorm(const Georeference& georeference, size_t marker_index) {
  const Eigen::Vector3d residual_m = ComputeMarkerResidual(georeference, marker_index);
  return std::isnan(residual_m.z()) ? residual_m.head<2>().norm() : residual_m.norm();
}

void ReportImagePriorOutliers(const GeoreferenceSummary& summary, const SparseModel& model,
                              Progress& progress) {
  for (const auto& [is_outlier, prior_name] :
       {std::pair{&ImagePriorSummary::is_position_outlier, "GPS position"},
        {&ImagePriorSummary::is_height_outlier, "altitude"},
        {&ImagePriorSummary::is_attitude_outlier, "camera attitude"}}) {
    std::vector<std::string> image_names;
    for (const ImagePriorSummary& image : summary.images) {
      if (image.*is_outlier) image_names.push_back(model.images.at(image.image_id).name);
    }
    if (image_names.empty()) continue;
    progress.LogWarning(
        std::format("ignoring the {} of {}: it is inconsistent with the feature matches",
                    prior_name, SummarizeNames(image_names)));
  }
}

void ReportMarkerOutliers(const Georeference& georeference, const SparseModel& model,
                          Progress& progress) {
  const auto image_ids = model.GetImageIdsByName();
  for (size_t i = 0; i < georeference.triangulated_markers.size(); ++i) {
    const Marker& marker = georeference.survey.markers[i];
    if (marker.role != Marker::Role::kScaleBarEnd && marker.observations.empty()) continue;
    const TriangulatedMarker& triangulated = georeference.triangulated_markers[i];
    std::vector<std::string> registered_observations;
    for (size_t j = 0; j < marker.observations.size(); ++j) {
      const MarkerObservation& observation = marker.observations[j];
      if (!image_ids.contains(observation.image_name)) continue;
      registered_observations.push_back(
          observation.line_number == 0
              ? observation.image_name + " (detected)"
              : std::format("{} (line {})", observation.image_name, observation.line_number));
      if (triangulated.position && !triangulated.inlier_mask[j]) {
        progress.LogWarning(std::format(
            "ignoring the observation of marker {} in {}: its reprojection error is {:.0f} px",
            marker.label, registered_observations.back(), triangulated.reprojection_errors_px[j]));
      }
    }
    if (!triangulated.position && registered_observations.size() < 2) {
      progress.LogInfo(std::format(
          "marker {} is not used: it is observed in fewer than 2 registered images", marker.label));
    } else if (!triangulated.position) {
      progress.LogWarning(
          std::format("cannot triangulate marker {}: fewer than 2 inlier observations among {}",
                      marker.label, SummarizeNames(registered_observations)));
    } else if (std::ranges::contains(georeference.summary.outlier_gcp_indices, i)) {
      progress.LogWarning(std::format(
          "GCP {} is rejected as an outlier: its coordinates are {:.2f} m from its triangulated "
          "position",
          marker.label, ComputeMarkerResidualNorm(georeference, i)));
    }
  }
}

void ReportGnssCorrections(const GeoreferenceSummary& summary, const SparseModel& model,
                           Progress& progress) {
  constexpr double kMinReportedDriftM = 10;
  if (std::abs(summary.gnss.lag_s) > 0)
    progress.LogInfo(std::format("corrected a GPS lag of {:.2f} s", summary.gnss.lag_s));
  std::vector<std::string> image_names;
  for (const ImagePriorSummary& image : summary.images) {
    if (image.has_position_jump) image_names.push_back(model.images.at(image.image_id).name);
  }
  if (!image_names.empty())
    progress.LogWarning("removed a jump from the GPS positions of " + SummarizeNames(image_names));
  for (const auto& [flight_index, flight] : summary.flights | std::views::enumerate) {
    if (summary.source != GeoreferenceSource::kGnss ||
        std::abs(flight.height_drift_m) < kMinReportedDriftM)
      continue;
    progress.LogWarning(std::format(
        "the GPS altitudes of flight {} drift by {:.0f} m relative to the cameras; the drift is "
        "removed, but all heights may be offset by up to half as much; one GCP corrects that",
        flight_index, flight.height_drift_m));
  }
}

}  // namespace relievo

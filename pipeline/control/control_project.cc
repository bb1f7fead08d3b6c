#include "pipeline/control/control_project.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <set>
#include <utility>

#include "relievo/core/error.h"
#include "relievo/core/text.h"
#include "relievo/io/control_list.h"

namespace relievo {
namespace {

bool IsScaleBarEnd(const Marker& marker) { return marker.role == Marker::Role::kScaleBarEnd; }

// `should_keep` must be true for the endpoints of the scale bars.
void FilterProjectMarkers(const std::vector<bool>& should_keep, ControlProject& project) {
  ControlProject filtered{.crs_code = project.crs_code, .gcp_stddev_m = project.gcp_stddev_m};
  std::vector<size_t> new_indices;
  for (size_t i = 0; i < project.markers.size(); ++i) {
    new_indices.push_back(filtered.markers.size());
    if (!should_keep[i]) continue;
    filtered.markers.push_back(project.markers[i]);
    filtered.proposals.push_back(project.proposals[i]);
  }
  for (const ScaleBar& bar : project.scale_bars) {
    filtered.scale_bars.push_back({new_indices[bar.first_marker_index],
                                   new_indices[bar.second_marker_index], bar.length_m,
                                   bar.stddev_m});
  }
  project = std::move(filtered);
}

// A saved checkpoint has another label than in the surveyor's list.
std::string GetCheckpointLabel(const Marker& marker) {
  return GetGcpFileLabel({marker.label, Marker::Role::kCheckpoint});
}

}  // namespace

void ValidateControlProject(const ControlProject& project) {
  if (project.markers.size() > kMaxControlPointCount) {
    throw Error(
        "the list has {} points, but at most {} can be marked; load only the control points",
        project.markers.size(), kMaxControlPointCount);
  }
  std::set<std::pair<bool, std::string>> labels;
  for (const Marker& marker : project.markers) {
    if (marker.label.empty() || !labels.emplace(IsScaleBarEnd(marker), marker.label).second)
      throw Error("the label '{}' is empty or not unique", marker.label);
    if (!IsScaleBarEnd(marker) &&
        (project.crs_code.empty() || !marker.position.head<2>().allFinite()))
      throw Error("point {} needs X, Y and a CRS", marker.label);
  }
  const auto is_endpoint = [&](size_t index) {
    return index < project.markers.size() && IsScaleBarEnd(project.markers[index]);
  };
  for (const ScaleBar& bar : project.scale_bars) {
    if (!is_endpoint(bar.first_marker_index) || !is_endpoint(bar.second_marker_index) ||
        bar.first_marker_index == bar.second_marker_index)
      throw Error("a scale bar needs two different endpoints");
    if (!(bar.length_m > 0 && bar.stddev_m > 0)) {
      throw Error("a scale bar's length ({} m) and accuracy ({} m) must be positive", bar.length_m,
                  bar.stddev_m);
    }
  }
}

void MergeControlPoints(const std::string& crs_code, std::span<const Marker> markers,
                        ControlProject& project, Progress& progress) {
  ValidateControlProject({crs_code, {markers.begin(), markers.end()}});
  const bool is_same_crs = std::exchange(project.crs_code, crs_code) == crs_code;
  const size_t existing_count = project.markers.size();
  std::vector<bool> is_listed(existing_count);
  std::vector<size_t> targets(markers.size(), existing_count);
  // Each criterion runs over all markers before the next, so that a weaker one takes no point away.
  const auto match_by = [&](auto is_match) {
    for (size_t i = 0; i < markers.size(); ++i) {
      for (size_t j = 0; j < existing_count && targets[i] == existing_count; ++j) {
        if (is_listed[j] || IsScaleBarEnd(project.markers[j]) ||
            !is_match(markers[i], project.markers[j]))
          continue;
        targets[i] = j;
        is_listed[j] = true;
      }
    }
  };
  match_by([](const Marker& a, const Marker& b) { return a.label == b.label; });
  match_by([](const Marker& a, const Marker& b) {
    return GetCheckpointLabel(a) == GetCheckpointLabel(b);
  });
  match_by([&](const Marker& a, const Marker& b) {
    return is_same_crs && a.position.head<2>() == b.position.head<2>() &&
           !(std::abs(a.position.z() - b.position.z()) > 0);
  });
  for (size_t i = 0; i < markers.size(); ++i) {
    const Marker& marker = markers[i];
    if (targets[i] == existing_count) {
      project.markers.push_back(marker);
      project.proposals.emplace_back();
      is_listed.push_back(true);
      continue;
    }
    Marker& existing = project.markers[targets[i]];
    existing.position = marker.position;
    if (marker.role == Marker::Role::kCheckpoint || !marker.observations.empty())
      existing.role = marker.role;
    if (marker.observations.empty()) continue;
    existing.observations = marker.observations;
    project.proposals[targets[i]].clear();
  }
  if (is_same_crs) return;
  std::vector<std::string> removed_labels;
  for (size_t i = 0; i < existing_count; ++i) {
    if (IsScaleBarEnd(project.markers[i])) is_listed[i] = true;
    if (!is_listed[i]) removed_labels.push_back(project.markers[i].label);
  }
  if (!removed_labels.empty()) {
    progress.LogWarning(std::format("the new list has another CRS, so it replaces {}",
                                    SummarizeNames(removed_labels)));
  }
  FilterProjectMarkers(is_listed, project);
}

void ReplaceScaleBars(std::span<const Marker> endpoints, std::span<const ScaleBar> scale_bars,
                      ControlProject& project) {
  project.scale_bars.clear();
  std::vector<bool> has_coordinates;
  has_coordinates.reserve(project.markers.size());
  for (const Marker& marker : project.markers) has_coordinates.push_back(!IsScaleBarEnd(marker));
  FilterProjectMarkers(has_coordinates, project);
  for (ScaleBar bar : scale_bars) {
    bar.first_marker_index += project.markers.size();
    bar.second_marker_index += project.markers.size();
    project.scale_bars.push_back(bar);
  }
  project.markers.append_range(endpoints);
  project.proposals.resize(project.markers.size());
}

}  // namespace relievo

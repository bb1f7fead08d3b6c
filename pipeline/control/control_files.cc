#include "pipeline/control/control_files.h"

#include <format>
#include <string_view>
#include <vector>

#include "relievo/core/text.h"
#include "relievo/io/control_list.h"

namespace relievo {

ControlFileContents FormatControlFiles(const ControlProject& project, Progress& progress) {
  ControlFileContents contents;
  bool has_marked_point = false;
  std::vector<std::string> single_mark_labels, proposal_labels, omitted_bar_names;
  for (size_t i = 0; i < project.markers.size(); ++i) {
    const Marker& marker = project.markers[i];
    if (marker.role == Marker::Role::kScaleBarEnd) continue;
    has_marked_point |= !marker.observations.empty();
    if (marker.observations.size() == 1) single_mark_labels.push_back(marker.label);
    if (!project.proposals[i].empty()) proposal_labels.push_back(marker.label);
  }
  if (has_marked_point) contents.gcp_list = FormatGcpFile(project.crs_code, project.markers);

  std::vector<ScaleBar> scale_bars;
  for (const ScaleBar& bar : project.scale_bars) {
    const Marker &first = project.markers[bar.first_marker_index],
                 &second = project.markers[bar.second_marker_index];
    if (first.observations.size() < 2 || second.observations.size() < 2) {
      omitted_bar_names.push_back(std::format("{} to {}", first.label, second.label));
      continue;
    }
    scale_bars.push_back(bar);
  }
  if (!scale_bars.empty()) contents.scale_bars = FormatScaleBarFile(project.markers, scale_bars);

  const auto warn = [&](std::string_view problem, const std::vector<std::string>& names) {
    if (!names.empty()) progress.LogWarning(std::format("{}: {}", problem, SummarizeNames(names)));
  };
  warn("points with only one mark will not be used", single_mark_labels);
  warn("proposed marks are not saved until they are accepted", proposal_labels);
  warn("scale bars are not saved until each end has 2 marks", omitted_bar_names);
  return contents;
}

}  // namespace relievo

#include <cmath>
#include <format>
#include <string>
#include <vector>

#include "io/system/number_format.h"
#include "relievo/core/text.h"
#include "relievo/io/control_list.h"

namespace relievo {
namespace {

// Replaces each run of characters that would end a field or a line by one space.
std::string RemoveFieldSeparators(std::string_view label) {
  const std::string text = JoinValues(SplitFields(label, " \t\r\n,;\"|#"), " ");
  return text.empty() ? "point" : text;
}

// In the file, the first pixel's center is (0, 0).
std::string FormatObservationFields(const MarkerObservation& observation) {
  return std::format("{:.3f}\t{:.3f}\t{}", observation.pixel.x() - 0.5, observation.pixel.y() - 0.5,
                     observation.image_name);
}

}  // namespace

std::string GetGcpFileLabel(const Marker& marker) {
  std::string label = RemoveFieldSeparators(marker.label);
  const bool is_checkpoint = marker.role == Marker::Role::kCheckpoint;
  if (ToLower(label).starts_with("chk") != is_checkpoint)
    label.insert(0, is_checkpoint ? "CHK-" : "GCP-");
  return label;
}

std::string FormatGcpFile(std::string_view crs_text, std::span<const Marker> markers) {
  // OpenDroneMap requires the CRS in the first line.
  std::string text = std::format("{}\n# {}\n", crs_text, kGeneratorTag);
  for (const Marker& marker : markers) {
    if (marker.role == Marker::Role::kScaleBarEnd) continue;
    const Eigen::Vector3d& position = marker.position;
    for (const MarkerObservation& observation : marker.observations) {
      text += std::format("{}\t{}\t{}\t{}\t{}\n", FormatDecimal(position.x()),
                          FormatDecimal(position.y()),
                          std::isnan(position.z()) ? "NaN" : FormatDecimal(position.z()),
                          FormatObservationFields(observation), GetGcpFileLabel(marker));
    }
  }
  return text;
}

std::string FormatScaleBarFile(std::span<const Marker> markers,
                               std::span<const ScaleBar> scale_bars) {
  std::string text = std::format("# {}\n", kGeneratorTag);
  std::vector<bool> is_endpoint(markers.size());
  for (const ScaleBar& bar : scale_bars) {
    is_endpoint[bar.first_marker_index] = is_endpoint[bar.second_marker_index] = true;
    text += std::format("bar\t{}\t{}\t{}\t{}\n",
                        RemoveFieldSeparators(markers[bar.first_marker_index].label),
                        RemoveFieldSeparators(markers[bar.second_marker_index].label),
                        FormatDecimal(bar.length_m), FormatDecimal(bar.stddev_m));
  }
  for (size_t i = 0; i < markers.size(); ++i) {
    if (!is_endpoint[i]) continue;
    for (const MarkerObservation& observation : markers[i].observations) {
      text += std::format("{}\t{}\n", FormatObservationFields(observation),
                          RemoveFieldSeparators(markers[i].label));
    }
  }
  return text;
}

}  // namespace relievo

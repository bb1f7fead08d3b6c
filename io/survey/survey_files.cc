#include "relievo/io/survey_files.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <set>
#include <span>
#include <utility>

#include "io/survey/survey_rows.h"
#include "io/system/text_reader.h"
#include "relievo/core/error.h"
#include "relievo/core/text.h"

namespace relievo {
namespace {

// Reads the fields `[YAW PITCH ROLL] [HORIZONTAL VERTICAL]`.
void ReadAttitudeAndAccuracy(SurveyReader& reader, GeolocationFile::Row& row) {
  using enum SurveyColumn;
  const auto read_angle = [&](SurveyColumn column, std::string_view field_name) {
    const bool is_empty = !reader.SeekColumn(column) && reader.is_tabular_row();
    return is_empty ? NAN : reader.ReadNumberOrNan(field_name);
  };
  if (reader.is_tabular_row() || reader.CountLeadingNumbers() > 0) {
    const Eigen::Array3d yaw_pitch_roll_deg{read_angle(kYaw, "yaw"), read_angle(kPitch, "pitch"),
                                            read_angle(kRoll, "roll")};
    // Three zeros are a common placeholder for an unknown orientation.
    if (!yaw_pitch_roll_deg.hasNaN() && !yaw_pitch_roll_deg.isZero(0))
      row.world_from_cam = ComputeCameraAttitude(yaw_pitch_roll_deg, -90);
  }
  if (reader.is_tabular_row()) {
    const Eigen::Vector2d stddevs_m = ReadStddevCells(reader);
    row.gnss.horizontal_stddev_m = stddevs_m.x();
    row.gnss.vertical_stddev_m = stddevs_m.y();
  } else if (reader.CountLeadingNumbers() > 0) {
    row.gnss.horizontal_stddev_m = std::max(0.0, reader.ReadNumberOrNan("horizontal accuracy"));
    row.gnss.vertical_stddev_m = std::max(0.0, reader.ReadNumberOrNan("vertical accuracy"));
  }
}

using LabeledObservations = std::vector<std::pair<std::string, MarkerObservation>>;

SurveyLayout GetScaleBarLayout() {
  using enum SurveyColumn;
  return {{kPixelColumn, kPixelRow, kImage, kLabel, kAccuracy}, 4};
}

// Reads the rows of a scale bar file other than its `bar` lines.
LabeledObservations ReadEndpointObservations(SurveyReader& reader) {
  LabeledObservations observations;
  bool is_past_title = false;
  while (reader.ReadNextRow()) {
    const size_t number_count = reader.is_tabular_row() ? 2 : reader.CountLeadingNumbers();
    if (number_count >= 2) {
      // Accept rows in the GCP file format by skipping their world coordinates.
      for (int i = 0; number_count >= 5 && i < 3; ++i) reader.ReadField();
      const std::optional<MarkerObservation> observation = ReadObservation(reader);
      if (!observation) continue;
      reader.SeekColumn(SurveyColumn::kLabel);
      observations.emplace_back(reader.ReadLabel(), *observation);
      if (observations.back().first.empty()) reader.ThrowError("missing field: point label");
    } else if (ToLower(reader.ReadField()) != "bar") {
      if (!is_past_title) continue;
      reader.ThrowError("expected 'COLUMN ROW IMAGE LABEL' or 'bar LABEL LABEL METERS'");
    }
    is_past_title = true;
  }
  return observations;
}

}  // namespace

GeolocationFile ReadGeolocationFile(const Path& path, const ImageSizeMap& image_sizes,
                                    Progress& progress) {
  using enum SurveyColumn;
  SurveyReader reader(
      ReadFile(path, TextReader::kMaxUserFileBytes), path.string(), image_sizes,
      {{kImage, kX, kY, kZ, kYaw, kPitch, kRoll, kHorizontalAccuracy, kVerticalAccuracy}, 3});
  PositionReader positions(reader);
  GeolocationFile file;
  while (reader.ReadNextRow()) {
    reader.SeekColumn(kImage);
    const ImageEntry* image = reader.ReadImageName();
    if (image == nullptr) {
      ++file.unknown_row_count;
      continue;
    }
    const std::optional<Eigen::Vector3d> position = positions.ReadPosition();
    if (!position) continue;
    GeolocationFile::Row row{{*position}};
    ReadAttitudeAndAccuracy(reader, row);
    const auto [entry, is_new] = file.rows.emplace(image->first, row);
    if (!is_new && !IsSamePosition(entry->second.gnss.position, row.gnss.position))
      reader.ThrowError(std::format("{} has a different position in an earlier row", image->first));
  }
  reader.ReportUnknownImages(progress);
  if (file.rows.empty()) throw Error("{} has no data rows", path.string());
  file.declaration = positions.FinishDeclaration(progress);
  // Only a CRS line marks OpenDroneMap's format; Pix4D's starts with the latitude.
  file.declaration.is_axis_order_known = reader.header() || file.declaration.crs;
  return file;
}

std::vector<ScaleBar> ReadScaleBars(const Path& path, const ImageSizeMap& image_sizes,
                                    std::vector<Marker>& markers, Progress& progress) {
  constexpr double kDefaultStddevM = 0.001;
  const size_t first_endpoint_index = markers.size();
  const auto find_or_add_endpoint = [&](const std::string& label) {
    for (size_t i = first_endpoint_index; i < markers.size(); ++i) {
      if (SurveyReader::GetLabelKey(markers[i].label) == SurveyReader::GetLabelKey(label)) return i;
    }
    markers.push_back({label, Marker::Role::kScaleBarEnd});
    return markers.size() - 1;
  };
  const std::string bytes = ReadFile(path, TextReader::kMaxUserFileBytes);
  SurveyReader observation_reader(bytes, path.string(), image_sizes, GetScaleBarLayout());
  const LabeledObservations observations = ReadEndpointObservations(observation_reader);
  observation_reader.ReportUnknownImages(progress);
  // Only the labels of the observations tell where a label with spaces ends in a `bar` line.
  std::set<std::string> label_keys;
  for (const auto& [label, observation] : observations)
    label_keys.insert(SurveyReader::GetLabelKey(label));
  std::vector<ScaleBar> scale_bars;
  for (SurveyReader reader(bytes, path.string(), image_sizes, GetScaleBarLayout());
       reader.ReadNextRow();) {
    if (reader.is_tabular_row() || ToLower(reader.ReadField()) != "bar") continue;
    const ScaleBar bar{
        find_or_add_endpoint(reader.ReadKnownLabel(label_keys)),
        find_or_add_endpoint(reader.ReadKnownLabel(label_keys)), reader.ReadNumber("length"),
        reader.remaining_field_count() > 0 ? reader.ReadNumber("accuracy") : kDefaultStddevM};
    if (bar.first_marker_index == bar.second_marker_index || bar.length_m <= 0 || bar.stddev_m <= 0)
      reader.ThrowError(
          "a scale bar needs two different points, and a positive length and accuracy");
    scale_bars.push_back(bar);
  }
  // If the bars name their endpoints by single words, any further words are extra fields.
  const bool has_multiword_labels =
      std::ranges::any_of(std::span(markers).subspan(first_endpoint_index),
                          [](const Marker& marker) { return marker.label.contains(' '); });
  for (const auto& [label, observation] : observations) {
    const size_t marker_index =
        find_or_add_endpoint(has_multiword_labels ? label : label.substr(0, label.find(' ')));
    AddUniqueObservation(observation, markers[marker_index]);
  }
  if (scale_bars.empty())
    throw Error("{} defines no scale bar; add a line such as 'bar A B 0.5'", path.string());
  for (const Marker& marker : std::span(markers).subspan(first_endpoint_index)) {
    if (marker.observations.size() < 2)
      throw Error("{}: point {} must be marked in at least 2 images, but is marked in {}",
                  path.string(), marker.label, marker.observations.size());
  }
  return scale_bars;
}

}  // namespace relievo

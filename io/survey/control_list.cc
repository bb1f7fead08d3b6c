#include "relievo/io/control_list.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <format>
#include <map>
#include <set>
#include <utility>

#include "io/survey/survey_rows.h"
#include "io/system/text_reader.h"
#include "relievo/core/error.h"
#include "relievo/core/text.h"

namespace relievo {
namespace {

using PositionKey = std::array<double, 3>;

PositionKey ToPositionKey(const Eigen::Vector3d& position) {
  return {position.x(), position.y(), std::isnan(position.z()) ? INFINITY : position.z()};
}

// Returns whether `row` is meant as OpenDroneMap's `X Y Z COLUMN ROW IMAGE`. Without a header, any
// file name tells that, so that a row with a missing field is an error instead of a PNEZD point.
bool IsObservationRow(std::string_view row, const SurveyReader& reader) {
  constexpr size_t kNumberCount = 5;
  constexpr std::array<std::string_view, 7> kExtensions = {".jpg",  ".jpeg", ".png", ".tif",
                                                           ".tiff", ".dng",  ".heic"};
  const auto is_file_name = [&](const std::string& field) {
    return std::ranges::contains(kExtensions, ToLower(Path(field).extension().string()));
  };
  const auto is_number = [](const std::string& field) {
    return ParseSurveyCell(field).has_value();
  };
  for (const std::string_view separators : {kSeparatorsWithComma, kSeparatorsWithoutComma}) {
    const std::vector<std::string> fields = SplitIntoStrings(NormalizeSurveyRow(row), separators);
    if (!reader.header() && std::ranges::any_of(fields, is_file_name)) return true;
    if (fields.size() <= kNumberCount ||
        !std::ranges::all_of(std::span(fields).first(kNumberCount), is_number))
      continue;
    const std::string& name = fields[kNumberCount];
    if (is_file_name(name) || reader.IsImageName(name)) return true;
    // A point's number has no fraction.
    if (!reader.header() && fields[0].contains('.') && !is_number(name)) return true;
  }
  return false;
}

// Chooses between OpenDroneMap's rows, the header's columns and inferred ones. Returns whether that
// determines the axis order.
bool SelectControlColumns(SurveyReader& reader) {
  if (const std::optional<SurveyHeader>& header = reader.header();
      header && header->Contains(SurveyColumn::kPixelColumn) &&
      header->Contains(SurveyColumn::kPixelRow) && header->Contains(SurveyColumn::kImage))
    return true;
  const std::vector<std::string_view> rows = reader.SampleRows();
  if (std::ranges::any_of(rows, [&](auto row) { return IsObservationRow(row, reader); })) {
    reader.SetHeader(std::nullopt);
    return true;
  }
  if (reader.header()) return true;
  reader.SetHeader(InferPointColumns(rows));
  return !reader.header();
}

// "CP" stands for a checkpoint beside points that are called GCP, and otherwise for a control
// point.
enum class StatedRole { kNone, kControl, kCheckpoint, kCp };

StatedRole ParseRoleName(const std::string& text) {
  std::string name = ToLower(NormalizeSurveyCell(text));
  std::erase_if(name, [](char character) { return character < 'a' || character > 'z'; });
  const auto is_among = [&](std::string_view names) {
    return std::ranges::contains(SplitFields(names, " "), name);
  };
  if (is_among("chk chkpt check checkpt checkpoint validation")) return StatedRole::kCheckpoint;
  if (is_among("gcp dgcp control controlpoint groundcontrolpoint")) return StatedRole::kControl;
  return name == "cp" ? StatedRole::kCp : StatedRole::kNone;
}

bool ReadBooleanCell(SurveyReader& reader) {
  const std::string text = ToLower(reader.ReadField());
  if (std::ranges::contains(SplitFields("1 true yes y x", " "), text)) return true;
  if (std::ranges::contains(SplitFields("0 false no n", " "), text)) return false;
  reader.ThrowError(std::format("'{}' is neither 1 nor 0", text.substr(0, 40)));
}

StatedRole ReadStatedRole(SurveyReader& reader, const std::string& label) {
  using enum StatedRole;
  if (reader.SeekColumn(SurveyColumn::kRole)) {
    const std::string text = reader.ReadField();
    if (const StatedRole role = ParseRoleName(text); role != kNone) return role;
    reader.ThrowError(std::format("'{}' is not a role; write GCP or check", text.substr(0, 40)));
  }
  if (ToLower(label).starts_with("chk")) return kCheckpoint;
  if (reader.SeekColumn(SurveyColumn::kIsCheckpoint))
    return ReadBooleanCell(reader) ? kCheckpoint : kControl;
  if (reader.SeekColumn(SurveyColumn::kIsControl))
    return ReadBooleanCell(reader) ? kControl : kCheckpoint;
  StatedRole role = kNone;
  for (const std::string& cell : reader.GetCells(SurveyColumn::kDescription)) {
    if (const StatedRole cell_role = ParseRoleName(cell); cell_role != kNone && role != kCheckpoint)
      role = cell_role;
  }
  return role;
}

void AssignMarkerRoles(std::span<const StatedRole> roles, std::span<Marker> markers) {
  const bool is_cp_checkpoint = std::ranges::contains(roles, StatedRole::kControl) &&
                                !std::ranges::contains(roles, StatedRole::kCheckpoint);
  for (size_t i = 0; i < roles.size(); ++i) {
    if (roles[i] == StatedRole::kCheckpoint || (roles[i] == StatedRole::kCp && is_cp_checkpoint))
      markers[i].role = Marker::Role::kCheckpoint;
  }
}

void AssignUniqueLabels(std::span<Marker> markers) {
  std::set<std::string> labels;
  for (size_t i = 0; i < markers.size(); ++i) {
    std::string& label = markers[i].label;
    if (label.empty()) label = std::format("point {}", i + 1);
    while (!labels.insert(label).second) label += std::format(" (point {})", i + 1);
  }
}

// `skipped_positions` has one element per row that names an unknown image.
void ReportUnusedGcpRows(const ControlList& list,
                         std::span<const Eigen::Vector3d> skipped_positions, Progress& progress) {
  constexpr VerdictThresholds kThresholds{0.25, INFINITY};
  if (skipped_positions.empty()) return;
  size_t row_count = skipped_positions.size();
  std::set<PositionKey> positions;
  for (const Marker& marker : list.markers) {
    row_count += marker.observations.size();
    positions.insert(ToPositionKey(marker.position));
  }
  for (const Eigen::Vector3d& position : skipped_positions)
    positions.insert(ToPositionKey(position));
  const size_t unused_point_count = positions.size() - list.markers.size();
  const double fraction =
      std::max(static_cast<double>(skipped_positions.size()) / static_cast<double>(row_count),
               static_cast<double>(unused_point_count) / static_cast<double>(positions.size()));
  progress.ReportFinding(
      {"unused_gcp_rows", kThresholds.Classify(fraction),
       std::format("{}: {} of {} rows name unknown images, so {} of {} points are not used (limit "
                   "{:.0f}% of either). Correct the image names, or remove those rows.",
                   list.declaration.source_name, skipped_positions.size(), row_count,
                   unused_point_count, positions.size(), 100 * kThresholds.max_good),
       fraction, kThresholds.max_good});
}

}  // namespace

ControlList ParseControlList(std::string_view bytes, const std::string& source_name,
                             const ImageSizeMap& image_sizes, Progress& progress) {
  using enum SurveyColumn;
  SurveyReader reader(bytes, source_name, image_sizes,
                      {{kX, kY, kZ, kPixelColumn, kPixelRow, kImage, kLabel}, 6});
  PositionReader positions(reader);
  const bool is_axis_order_known = SelectControlColumns(reader);
  ControlList list;
  std::map<PositionKey, size_t> marker_indices;
  std::vector<StatedRole> roles;
  std::vector<Eigen::Vector3d> skipped_positions;
  while (reader.ReadNextRow()) {
    const std::optional<Eigen::Vector3d> position = positions.ReadPosition();
    if (!position) continue;
    std::optional<MarkerObservation> observation;
    if (!reader.is_tabular_row() || reader.SeekColumn(kPixelColumn) ||
        reader.SeekColumn(kPixelRow)) {
      observation = ReadObservation(reader);
      if (!observation) {
        skipped_positions.push_back(*position);
        continue;
      }
    }
    const std::string label = reader.SeekColumn(kLabel) ? reader.ReadLabel() : "";
    // A spreadsheet's summary row is not a point.
    if (!observation && ToLower(TrimCharacters(label, ":")) == "total") continue;
    const StatedRole role = ReadStatedRole(reader, label);
    const auto [entry, is_new] = marker_indices.emplace(ToPositionKey(*position), roles.size());
    if (is_new) {
      list.markers.push_back({.position = *position});
      list.stddevs.push_back(ReadStddevCells(reader));
      roles.push_back(role);
    }
    Marker& marker = list.markers[entry->second];
    if (observation) AddUniqueObservation(*observation, marker);
    if (label.empty()) continue;
    if (marker.label.empty()) {
      marker.label = label;
      roles[entry->second] = role;
    } else if ((role == StatedRole::kCheckpoint) !=
               (roles[entry->second] == StatedRole::kCheckpoint)) {
      reader.ThrowError(std::format(
          "{} has the same coordinates as {}, but only one is a checkpoint", label, marker.label));
    }
  }
  reader.ReportUnknownImages(progress);
  if (list.markers.empty()) throw Error("{} has no data rows", source_name);
  list.declaration = positions.FinishDeclaration(progress);
  list.declaration.is_axis_order_known = is_axis_order_known;
  list.are_stddevs_in_meters = reader.header() && HasStddevUnit(*reader.header());
  ReportUnusedGcpRows(list, skipped_positions, progress);
  AssignMarkerRoles(roles, list.markers);
  AssignUniqueLabels(list.markers);
  return list;
}

ControlList ReadControlList(const Path& path, const ImageSizeMap& image_sizes, Progress& progress) {
  return ParseControlList(ReadFile(path, TextReader::kMaxUserFileBytes), path.string(), image_sizes,
                          progress);
}

}  // namespace relievo

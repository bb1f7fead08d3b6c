#include "io/survey/survey_rows.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <format>
#include <utility>

#include "io/survey/survey_preamble.h"
#include "relievo/core/text.h"

namespace relievo {
namespace {

constexpr std::array kStddevColumns = {SurveyColumn::kAccuracy, SurveyColumn::kHorizontalAccuracy,
                                       SurveyColumn::kXAccuracy, SurveyColumn::kYAccuracy,
                                       SurveyColumn::kVerticalAccuracy};

// Returns the first and the last value of a cell such as 0.02/0.05.
Eigen::Vector2d ReadStddevCell(const SurveyReader& reader, SurveyColumn column) {
  const std::vector<std::string> cells = reader.GetCells(column);
  if (cells.empty() || std::isnan(ParseSurveyNumber(cells[0]).value_or(0))) return {0, 0};
  const std::string& cell = cells[0];
  const auto first = ParseSurveyCell(cell.substr(0, cell.find('/')));
  const auto last = ParseSurveyCell(cell.substr(cell.rfind('/') + 1));
  if (!first || !last)
    reader.ThrowError(std::format("'{}' is not a valid accuracy", cell.substr(0, 40)));
  const double meters_per_unit = reader.header()->GetMetersPerUnit(column);
  return Eigen::Vector2d(std::max(0.0, *first), std::max(0.0, *last)) *
         (meters_per_unit > 0 ? meters_per_unit : 1);
}

}  // namespace

bool IsSamePosition(const Eigen::Vector3d& a, const Eigen::Vector3d& b) {
  return (a.array() == b.array() || (a.array().isNaN() && b.array().isNaN())).all();
}

PositionReader::PositionReader(SurveyReader& reader)
    : reader_(reader), declaration_(reader.ReadPreamble()) {}

double PositionReader::ReadCoordinate(SurveyColumn column, std::string_view field_name) {
  const std::vector<std::string> cells = reader_.GetCells(column);
  if (!cells.empty() && reader_.header()->is_geographic && !ParseSurveyCell(cells[0])) {
    if (const std::optional<double> angle_deg = ParseSexagesimalAngle(cells[0])) return *angle_deg;
  }
  reader_.SeekColumn(column);
  return reader_.ReadNumber(field_name);
}

void PositionReader::ReadCrsCell() {
  if (!reader_.SeekColumn(SurveyColumn::kCrs)) return;
  std::string text = reader_.ReadField();
  if (ParseNumber<int>(text)) text.insert(0, "EPSG:");
  if (!crs_cell_) crs_cell_ = {text, reader_.GetSourceLocation()};
  if (text != crs_cell_->text) {
    reader_.ThrowError(std::format("the coordinate system '{}' differs from '{}' in an earlier row",
                                   text.substr(0, 120), crs_cell_->text.substr(0, 120)));
  }
}

std::optional<Eigen::Vector3d> PositionReader::ReadPosition() {
  using enum SurveyColumn;
  if (reader_.is_tabular_row() && !reader_.SeekColumn(kX) && !reader_.SeekColumn(kY)) {
    skipped_line_numbers_.push_back(std::to_string(reader_.line_number()));
    return std::nullopt;
  }
  Eigen::Vector3d position{ReadCoordinate(kX, "X"), ReadCoordinate(kY, "Y"),
                           reader_.SeekColumn(kZ) ? reader_.ReadNumberOrNan("Z") : NAN};
  ReadCrsCell();
  if (!declaration_.reference_point && reader_.is_tabular_row()) {
    const auto parse_angle = [&](SurveyColumn column) {
      return ParseSexagesimalAngle(JoinValues(reader_.GetCells(column), "")).value_or(NAN);
    };
    const Eigen::Vector4d point{position.x(), position.y(), parse_angle(kLongitude),
                                parse_angle(kLatitude)};
    if (!point.hasNaN()) declaration_.reference_point = point;
  }
  return position;
}

CoordinateDeclaration PositionReader::FinishDeclaration(Progress& progress) {
  if (!skipped_line_numbers_.empty()) {
    progress.LogWarning(std::format("{}: ignoring the rows without coordinates, in line {}",
                                    declaration_.source_name,
                                    SummarizeNames(skipped_line_numbers_)));
  }
  const std::optional<SurveyHeader>& header = reader_.header();
  if (!header) return declaration_;
  declaration_.meters_per_unit = header->GetMetersPerUnit(SurveyColumn::kX);
  declaration_.meters_per_height_unit = header->GetMetersPerUnit(SurveyColumn::kZ);
  if (declaration_.crs) return declaration_;
  // A cell such as "WGS 84 / UTM zone 33N + EGM96 height" is a name, not a definition.
  if (crs_cell_ && HasCrsSyntax(crs_cell_->text) && !ToLower(crs_cell_->text).starts_with("wgs")) {
    declaration_.crs = crs_cell_;
  } else if (header->is_geographic) {
    declaration_.crs = {header->has_ellipsoidal_heights ? "EPSG:4979" : "EPSG:4326",
                        declaration_.source_name};
  } else if (crs_cell_) {
    declaration_.crs_name = crs_cell_;
  }
  return declaration_;
}

Eigen::Vector2d ReadStddevCells(const SurveyReader& reader) {
  using enum SurveyColumn;
  Eigen::Vector2d stddevs = ReadStddevCell(reader, kAccuracy);
  // A receiver's horizontal RMS combines both axes, so their own values take precedence.
  for (const double stddev :
       {ReadStddevCell(reader, kHorizontalAccuracy).x(),
        std::max(ReadStddevCell(reader, kXAccuracy).x(), ReadStddevCell(reader, kYAccuracy).x())}) {
    if (stddev > 0) stddevs.x() = stddev;
  }
  if (const double stddev = ReadStddevCell(reader, kVerticalAccuracy).x(); stddev > 0)
    stddevs.y() = stddev;
  return stddevs;
}

bool HasStddevUnit(const SurveyHeader& header) {
  return std::ranges::any_of(
      kStddevColumns, [&](SurveyColumn column) { return header.GetMetersPerUnit(column) > 0; });
}

std::optional<MarkerObservation> ReadObservation(SurveyReader& reader) {
  Eigen::Vector2d pixel;
  reader.SeekColumn(SurveyColumn::kPixelColumn);
  pixel.x() = reader.ReadNumber("pixel column");
  reader.SeekColumn(SurveyColumn::kPixelRow);
  pixel.y() = reader.ReadNumber("pixel row");
  reader.SeekColumn(SurveyColumn::kImage);
  const ImageEntry* image = reader.ReadImageName();
  if (image == nullptr) return std::nullopt;
  const auto [width, height] = image->second;
  if (pixel.minCoeff() < -1 || pixel.x() > width || pixel.y() > height) {
    reader.ThrowError(std::format(
        "the observation at ({}, {}) is outside {}, whose stored raster is {}x{} pixels", pixel.x(),
        pixel.y(), image->first, width, height));
  }
  // In the file, the first pixel's center is (0, 0).
  return MarkerObservation{image->first, pixel.array() + 0.5, reader.line_number()};
}

void AddUniqueObservation(const MarkerObservation& observation, Marker& marker) {
  const auto is_duplicate = [&](const MarkerObservation& other) {
    return other.image_name == observation.image_name && other.pixel == observation.pixel;
  };
  if (std::ranges::none_of(marker.observations, is_duplicate))
    marker.observations.push_back(observation);
}

}  // namespace relievo

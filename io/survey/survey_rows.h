#pragma once

#include <Eigen/Core>
#include <optional>
#include <string>
#include <vector>

#include "io/survey/survey_reader.h"
#include "relievo/core/survey.h"

// The groups of fields that several kinds of survey file share.

namespace relievo {

// Treats NaN coordinates as equal.
bool IsSamePosition(const Eigen::Vector3d& a, const Eigen::Vector3d& b);

// Reads the positions in a file's rows, and what those rows state about their CRS.
class PositionReader {
 public:
  // Reads the preamble. `reader` must outlive this object.
  explicit PositionReader(SurveyReader& reader);

  // Reads the fields `X Y [Z]`. Returns nullopt for a tabular row without coordinates.
  std::optional<Eigen::Vector3d> ReadPosition();
  // Call it after the last row. Warns about the rows without coordinates.
  CoordinateDeclaration FinishDeclaration(Progress& progress);

 private:
  double ReadCoordinate(SurveyColumn column, std::string_view field_name);
  void ReadCrsCell();

  SurveyReader& reader_;
  CoordinateDeclaration declaration_;
  std::optional<CrsDeclaration> crs_cell_;
  std::vector<std::string> skipped_line_numbers_;
};

// Returns the horizontal and vertical standard deviations in a tabular row, or 0 where it has none.
// They are in meters if the header states their unit.
Eigen::Vector2d ReadStddevCells(const SurveyReader& reader);
bool HasStddevUnit(const SurveyHeader& header);

// Reads the fields `COLUMN ROW IMAGE`. Returns nullopt if IMAGE is not an input image.
std::optional<MarkerObservation> ReadObservation(SurveyReader& reader);

void AddUniqueObservation(const MarkerObservation& observation, Marker& marker);

}  // namespace relievo

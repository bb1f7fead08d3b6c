#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

namespace relievo {

enum class SurveyColumn {
  kUnknown,
  kX,
  kY,
  kZ,
  kLongitude,
  kLatitude,
  kEllipsoidalHeight,
  kPixelColumn,
  kPixelRow,
  kImage,
  kLabel,
  kYaw,
  kPitch,
  kRoll,
  kAccuracy,  // Of all axes, or H/V or X/Y/Z in one cell.
  kHorizontalAccuracy,
  kXAccuracy,
  kYAccuracy,
  kVerticalAccuracy,
  kCrs,
  kRole,
  kIsControl,
  kIsCheckpoint,
  kDescription,  // A table may have several.
};

// The columns of a survey file without a header row.
struct SurveyLayout {
  std::vector<SurveyColumn> columns;
  size_t required_count;  // The columns after these are optional.
};

struct ColumnName {
  SurveyColumn column = SurveyColumn::kUnknown;
  size_t rank = 0;             // Of several names for one column, the lowest rank applies.
  double meters_per_unit = 0;  // 0 unless the name states a linear unit.
};

// Ignores case, punctuation, and a unit or synonym after the name, as in "X/Easting (m)".
ColumnName IdentifyColumn(std::string_view header_cell);

}  // namespace relievo

#include "io/survey/survey_columns.h"

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <utility>

#include "io/survey/survey_text.h"
#include "relievo/core/text.h"

namespace relievo {
namespace {

// By rank. Other letters than a to z are omitted, so "Höhe" is "hhe" in any encoding.
constexpr auto kNamesByColumn = std::to_array<std::pair<SurveyColumn, std::string_view>>({
    {SurveyColumn::kX, "easting east xeasting grideast rechtswert ost geox e x"},
    {SurveyColumn::kY, "northing north ynorthing gridnorth hochwert nord geoy n y"},
    {SurveyColumn::kZ,
     "geoz z elevation elev orthometricheight orthoheight altitude alt absolutealtitude "
     "gpsaltitude height hgt hhe hoehe rl h"},
    {SurveyColumn::kLongitude, "longitude lon lng long xlongitude gpslongitude"},
    {SurveyColumn::kLatitude, "latitude lat ylatitude gpslatitude"},
    {SurveyColumn::kEllipsoidalHeight,
     "ellipsoidalheight ellipsoidheight ellipsoidelevation ellipsoidal ellheight ellh hae"},
    {SurveyColumn::kPixelColumn, "column col px pixelx pixelcolumn imx imagex xpx xpix xpixel u"},
    {SurveyColumn::kPixelRow, "row py pixely pixelrow imy imagey ypx ypix ypixel v"},
    {SurveyColumn::kImage, "image imagename filename file img photo photoname sourcefile camera"},
    {SurveyColumn::kLabel,
     "label gcplabel gcpname pointname name gcp marker target point pointid gcpid pointnumber "
     "pointno station pt p id"},
    {SurveyColumn::kYaw, "yaw"},
    {SurveyColumn::kPitch, "pitch"},
    {SurveyColumn::kRoll, "roll"},
    {SurveyColumn::kAccuracy, "accuracy accuracyxyz acc sigma stddev"},
    {SurveyColumn::kHorizontalAccuracy,
     "horizontalaccuracy accuracyhorizontal horzaccuracy accuracyhorz horizaccuracy haccuracy "
     "accuracyh accuracyxy xyaccuracy hacc horzacc hrms lateralrms horizontalrms sigmaxy sdh"},
    {SurveyColumn::kXAccuracy,
     "eastingrms accuracyx xaccuracy eastacc sigmax sigmae sde sdx stdlon rtkstdlon"},
    {SurveyColumn::kYAccuracy,
     "northingrms accuracyy yaccuracy northacc sigmay sigman sdn sdy stdlat rtkstdlat"},
    {SurveyColumn::kVerticalAccuracy,
     "verticalaccuracy accuracyvertical vertaccuracy accuracyvert vaccuracy accuracyv accuracyz "
     "zaccuracy vacc vertacc upacc vrms elevationrms verticalrms sigmaz sdu sdz stdhgt rtkstdhgt"},
    {SurveyColumn::kCrs, "crs epsg srs csname coordinatesystem"},
    {SurveyColumn::kRole, "role"},
    {SurveyColumn::kIsControl, "enable enabled control iscontrol"},
    {SurveyColumn::kIsCheckpoint, "checkpoint check ischeckpoint"},
    {SurveyColumn::kDescription, "description desc d code type pointtype use usage class"},
});

std::vector<std::string> SplitIntoWords(std::string_view text) {
  std::string letters = ToLower(text);
  std::ranges::replace_if(
      letters, [](char character) { return character < 'a' || character > 'z'; }, ' ');
  return SplitIntoStrings(letters, " ");
}

// Returns 0 for an angular unit.
std::optional<double> ParseColumnUnit(const std::string& word) {
  constexpr auto kNamesByUnit = std::to_array<std::pair<double, std::string_view>>(
      {{1, "m meter meters metre metres"},
       {0.01, "cm"},
       {0.001, "mm"},
       {0.3048, "ft feet foot usft ftus ift sft"},
       {0, "deg degree degrees dd"}});
  for (const auto& [meters_per_unit, names] : kNamesByUnit) {
    if (std::ranges::contains(SplitFields(names, " "), word)) return meters_per_unit;
  }
  return std::nullopt;
}

}  // namespace

ColumnName IdentifyColumn(std::string_view header_cell) {
  ColumnName result;
  for (const std::string_view terminators : {"", "([", "([/"}) {
    std::vector<std::string> words =
        SplitIntoWords(header_cell.substr(0, header_cell.find_first_of(terminators)));
    if (const auto unit = words.size() > 1 ? ParseColumnUnit(words.back()) : std::nullopt) {
      result.meters_per_unit = *unit;
      words.pop_back();
    }
    const std::string name = JoinValues(words, "");
    for (const auto& [column, name_list] : kNamesByColumn) {
      const std::vector<std::string_view> names = SplitFields(name_list, " ");
      result.rank = std::ranges::find(names, name) - names.begin();
      if (result.rank == names.size()) continue;
      result.column = column;
      return result;
    }
  }
  return result;
}

}  // namespace relievo

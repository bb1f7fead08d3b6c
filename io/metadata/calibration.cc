#include "relievo/io/calibration.h"

#include <format>
#include <map>
#include <string>
#include <vector>

#include "io/system/text_reader.h"
#include "relievo/core/error.h"
#include "relievo/core/text.h"

namespace relievo {

StereoCalibration ReadStereoCalibration(const Path& path) {
  const std::map<std::string, size_t> value_counts = {{"CAM0", 9},     {"CAM1", 9},  {"DOFFS", 1},
                                                      {"BASELINE", 1}, {"WIDTH", 1}, {"HEIGHT", 1}};
  std::map<std::string, std::vector<double>> values;
  for (TextReader reader(path, " \t=[];"); reader.ReadNextRow();) {
    const std::string key = reader.ReadUppercaseField("key");
    if (!value_counts.contains(key)) continue;
    if (values.contains(key)) reader.ThrowError(std::format("duplicate key {}", ToLower(key)));
    for (size_t i = 0; i < value_counts.at(key); ++i)
      values[key].push_back(reader.ReadNumber<double>("number"));
    if (reader.remaining_field_count() > 0)
      reader.ThrowError(
          std::format("too many fields for {}: expected {}", ToLower(key), value_counts.at(key)));
    if (key != "DOFFS" && !(values[key][0] > 0 && values[key][0] < 1e9))
      reader.ThrowError(
          std::format("{} is {}; it must be positive and below 1e9", ToLower(key), values[key][0]));
  }
  if (!values.contains("CAM0") || !values.contains("BASELINE") ||
      !(values.contains("DOFFS") || values.contains("CAM1"))) {
    throw Error("{} must have lines for cam0, baseline, and doffs or cam1", path.string());
  }
  const std::vector<double>& calibration_matrix = values["CAM0"];
  const auto get_dimension = [&](const char* key) {
    return values.contains(key) ? static_cast<int>(values[key][0]) : 0;
  };
  return {.focal_length_px = calibration_matrix[0],
          .cx = calibration_matrix[2],
          .cy = calibration_matrix[5],
          .disparity_offset_px = values.contains("DOFFS")
                                     ? values["DOFFS"][0]
                                     : values["CAM1"][2] - calibration_matrix[2],
          .baseline = values["BASELINE"][0],
          .width = get_dimension("WIDTH"),
          .height = get_dimension("HEIGHT")};
}

}  // namespace relievo

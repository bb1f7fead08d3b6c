#include "pipeline/measure/run_accuracy.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <string>

#include "pipeline/report/json.h"
#include "pipeline/runtime/output_names.h"

namespace relievo {
namespace {

// Returns null if `report` has no value at the JSON `pointer`.
OrderedJson FindReportValue(const OrderedJson& report, const std::string& pointer) {
  const OrderedJson::json_pointer location(pointer);
  return report.contains(location) ? report[location] : OrderedJson();
}

// Returns 0 if there is no such number.
double FindReportNumber(const OrderedJson& report, const std::string& pointer) {
  const OrderedJson value = FindReportValue(report, pointer);
  return value.is_number() ? value.get<double>() : 0;
}

// Returns the horizontal and the vertical standard deviation of the model's position.
Eigen::Vector2d EstimatePositionStddevsM(const OrderedJson& report) {
  constexpr double kMinCheckpointCount = 3;
  constexpr double kMaxRtkRmseM = 0.1, kRtkHeightStddevM = 0.05, kUncorrectedHeightStddevM = 5;
  const auto get_rmse_m = [&](const char* name) {
    return Eigen::Vector2d(
        FindReportNumber(report, std::format("/georeference/{}/horizontal_m", name)),
        FindReportNumber(report, std::format("/georeference/{}/vertical_m", name)));
  };
  if (FindReportNumber(report, "/georeference/checkpoint_rmse/count") >= kMinCheckpointCount)
    return get_rmse_m("checkpoint_rmse");
  if (FindReportValue(report, "/georeference/source") != "gnss") return get_rmse_m("gcp_rmse");
  // The residuals of GNSS positions do not show their common bias.
  const Eigen::Vector2d rmse_m = get_rmse_m("gnss_rmse");
  return {rmse_m.x(), std::max(rmse_m.y(), rmse_m.x() < kMaxRtkRmseM ? kRtkHeightStddevM
                                                                     : kUncorrectedHeightStddevM)};
}

// Returns the relative error of the longest scale bar.
double EstimateScaleBarError(const OrderedJson& report) {
  constexpr double kMinResidualM = 0.001;  // A single bar has none.
  double max_length_m = 0, max_residual_m = kMinResidualM;
  for (const OrderedJson& bar : FindReportValue(report, "/georeference/scale_bars")) {
    max_length_m = std::max(max_length_m, FindReportNumber(bar, "/length_m"));
    max_residual_m = std::max(max_residual_m, std::abs(FindReportNumber(bar, "/residual_m")));
  }
  return max_length_m > 0 ? max_residual_m / max_length_m : 0;
}

// Returns the relative error of the focal length of the camera with the most images.
double EstimateFocalLengthError(const OrderedJson& report) {
  double max_image_count = 0, error = 0;
  for (const OrderedJson& camera : FindReportValue(report, "/cameras")) {
    const double image_count = FindReportNumber(camera, "/image_count");
    const double focal_length_px = FindReportNumber(camera, "/parameters/0");
    if (image_count <= max_image_count || focal_length_px <= 0) continue;
    max_image_count = image_count;
    error = FindReportNumber(camera, "/stddevs/focal_length_px") / focal_length_px;
  }
  return error;
}

}  // namespace

RunAccuracy ReadRunAccuracy(const Path& output_directory, double cell_size_m,
                            double site_radius_m) {
  const Path path = output_directory / kReportJsonName;
  const OrderedJson report =
      OrderedJson::parse(exists(path) ? ReadFile(path) : "", nullptr, /*allow_exceptions=*/false);
  const Eigen::Vector2d stddevs_m = EstimatePositionStddevsM(report);
  const double scale_error =
      stddevs_m.x() > 0 ? stddevs_m.x() / site_radius_m : EstimateScaleBarError(report);
  // Version 1 of the report calls the section "survey".
  const bool has_scale = FindReportValue(report, "/georeference").is_object() ||
                         FindReportValue(report, "/survey").is_object();
  // A volume has three lengths. In nadir images, the focal length scales the heights alone.
  return {
      has_scale,
      {.height_offset_stddev_m = std::max(stddevs_m.y(), cell_size_m / 2),
       .relative_volume_stddev = std::hypot(3 * scale_error, EstimateFocalLengthError(report))}};
}

}  // namespace relievo

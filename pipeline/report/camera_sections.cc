#include <algorithm>
#include <chrono>
#include <format>
#include <map>

#include "pipeline/report/sections.h"
#include "relievo/core/camera_parameter_names.h"

namespace relievo {
namespace {

// Coefficients are far smaller than the 4 decimals of other values.
OrderedJson ToStddevArray(std::span<const double> stddevs, double scale = 1) {
  OrderedJson values = OrderedJson::array();
  for (const double stddev : stddevs)
    values.push_back(std::stod(std::format("{:.2g}", scale * stddev)));
  return values;
}

OrderedJson CreateStddevsEntry(const IntrinsicStddevs& stddevs, const Camera& camera) {
  const Eigen::Vector2d focal_lengths_px = GetIntrinsics(camera).focal_length_px;
  const double focal_length_px = focal_lengths_px.x();
  return {{"focal_length_px", RoundTo4Decimals(stddevs.focal_length_fraction * focal_length_px)},
          {"focal_length_y_px",
           RoundTo4Decimals(stddevs.focal_length_y_fraction * focal_lengths_px.y())},
          {"principal_point_px", ToStddevArray(stddevs.principal_point_fraction, focal_length_px)},
          {"radial", ToStddevArray(stddevs.radial)},
          {"tangential", ToStddevArray(stddevs.tangential)},
          {"readout_time_ms", RoundTo4Decimals(1000 * stddevs.readout_time_s)}};
}

std::string FormatIsoTime(std::chrono::sys_seconds time) { return std::format("{:%FT%T}", time); }

}  // namespace

void AddDateEntries(const RunContext& context, OrderedJson& report) {
  using std::chrono::seconds;
  report["processing_time"] =
      FormatIsoTime(std::chrono::floor<seconds>(std::chrono::system_clock::now())) + "Z";
  std::vector<std::chrono::sys_seconds> capture_times;
  for (const InputImage& input : context.inputs.images) {
    const AcquisitionTags& tags = input.tags.acquisition;
    // The timestamps of keyframes may start at an arbitrary time.
    if (tags.timestamp_s && !tags.is_video_frame)
      capture_times.emplace_back(seconds(static_cast<int64_t>(*tags.timestamp_s)));
  }
  if (capture_times.empty()) return;
  report["first_capture_time"] = FormatIsoTime(std::ranges::min(capture_times));
  report["last_capture_time"] = FormatIsoTime(std::ranges::max(capture_times));
}

OrderedJson CreateCamerasSection(const RunContext& context) {
  const SparseModel& model = context.model;
  std::map<std::string_view, std::string_view> make_and_model_by_image_name;
  for (const InputImage& input : context.inputs.images)
    make_and_model_by_image_name[input.name] = input.tags.camera.make_and_model;
  std::map<uint32_t, std::vector<const RegisteredImage*>> images_by_camera_id;
  for (const auto& [image_id, image] : model.images)
    images_by_camera_id[image.camera_id].push_back(&image);
  std::map<uint32_t, const IntrinsicStddevs*> stddevs_by_camera_id;
  for (const IntrinsicStddevs& stddevs : context.uncertainty.images)
    stddevs_by_camera_id[model.images.at(stddevs.image_id).camera_id] = &stddevs;
  OrderedJson section = OrderedJson::array();
  for (const auto& [camera_id, camera] : model.cameras) {
    const std::vector<const RegisteredImage*>& images = images_by_camera_id[camera_id];
    OrderedJson entry = {{"id", camera_id},
                         {"model", GetCameraModelName(camera.model)},
                         {"width_px", camera.width},
                         {"height_px", camera.height},
                         {"parameters", camera.parameters},
                         {"parameter_names", GetParameterNames(camera.model)},
                         {"image_count", images.size()}};
    if (!images.empty() && !make_and_model_by_image_name[images[0]->name].empty())
      entry["make_and_model"] = make_and_model_by_image_name[images[0]->name];
    if (!images.empty() && images[0]->shutter_motion)
      entry["readout_time_ms"] = RoundTo4Decimals(1000 * images[0]->shutter_motion->readout_time_s);
    if (const IntrinsicStddevs* stddevs = stddevs_by_camera_id[camera_id])
      entry["stddevs"] = CreateStddevsEntry(*stddevs, camera);
    section.push_back(std::move(entry));
  }
  return section;
}

OrderedJson CreatePosesSection(const RunContext& context) {
  if (!context.pose_validation) return nullptr;
  const double position_error = context.uncertainty.position_error_fraction;
  return {
      {"expected_position_error_fraction",
       std::isfinite(position_error) ? OrderedJson(RoundTo4Decimals(position_error)) : nullptr},
      {"epipolar_inlier_fraction",
       RoundTo4Decimals(context.pose_validation->epipolar_inlier_ratio)},
      {"conflicting_image_fraction", RoundTo4Decimals(context.pose_validation->conflict_fraction)}};
}

}  // namespace relievo

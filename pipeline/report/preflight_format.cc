#include <cmath>
#include <format>
#include <utility>

#include "pipeline/report/json.h"
#include "relievo/pipeline/check.h"
#include "relievo/pipeline/memory.h"

namespace relievo {
namespace {

std::string FormatImageCount(size_t image_count) {
  return std::format("{} image{}", image_count, image_count == 1 ? "" : "s");
}

std::string FormatPreflightCamera(const PreflightCamera& camera) {
  return std::format(
      "{} from {}, {}x{}, focal length {}", FormatImageCount(camera.image_count),
      camera.make_and_model.empty() ? "an unknown camera" : camera.make_and_model,
      camera.long_side_px, camera.short_side_px,
      camera.focal_length_px ? std::format("{:.0f} px", *camera.focal_length_px) : "unknown");
}

}  // namespace

std::string FormatDuration(double duration_s) {
  if (duration_s < 100) return std::format("{:.1f} s", duration_s);
  if (duration_s < 6000) return std::format("{:.0f} min", duration_s / 60);
  return std::format("{:.1f} h", duration_s / 3600);
}

std::string FormatResourceEstimate(const ResourceEstimate& estimate) {
  return std::format("about {}, {} of memory and {} of disk", FormatDuration(estimate.duration_s),
                     FormatByteCount(estimate.memory_bytes), FormatByteCount(estimate.disk_bytes));
}

std::string FormatPreflightJson(const PreflightReport& report) {
  OrderedJson json;
  json["schema_version"] = kJsonSchemaVersion;
  json["image_count"] = report.image_count;
  json["gnss_image_count"] = report.gnss_image_count;
  for (const char* key : {"cameras", "videos", "bands", "problems"})
    json[key] = OrderedJson::array();
  for (const PreflightCamera& camera : report.cameras) {
    OrderedJson& entry = json["cameras"].emplace_back();
    if (!camera.make_and_model.empty()) entry["make_and_model"] = camera.make_and_model;
    if (camera.focal_length_px) entry["focal_length_px"] = *camera.focal_length_px;
    entry["long_side_px"] = camera.long_side_px;
    entry["short_side_px"] = camera.short_side_px;
    entry["image_count"] = camera.image_count;
  }
  for (const PreflightVideo& video : report.videos) {
    json["videos"].push_back({{"name", video.name},
                              {"width_px", video.size.width},
                              {"height_px", video.size.height},
                              {"duration_s", video.duration_s}});
  }
  for (const BandLabel& band : report.bands)
    json["bands"].push_back({{"name", band.name}, {"wavelength_nm", band.wavelength_nm}});
  for (const PreflightProblem& problem : report.problems) {
    json["problems"].push_back({{"code", problem.code},
                                {"level", problem.is_fatal ? "error" : "warning"},
                                {"message", problem.message}});
  }
  json["notes"] = report.notes;
  json["estimate"] = {{"duration_s", std::round(10 * report.estimate.duration_s) / 10},
                      {"memory_bytes", std::llround(report.estimate.memory_bytes)},
                      {"disk_bytes", std::llround(report.estimate.disk_bytes)}};
  return SerializeJson(json);
}

std::vector<std::string> FormatPreflightLines(const PreflightReport& report) {
  std::vector<std::string> lines;
  std::string_view previous_title;
  // Consecutive rows with the same title show it only once.
  const auto add_row = [&](std::string_view title, const std::string& text) {
    const bool is_continuation = std::exchange(previous_title, title) == title;
    lines.push_back(std::format("{:<13}{}", is_continuation ? "" : title, text));
  };
  add_row(report.bands.empty() ? "images" : "captures", std::to_string(report.image_count));
  for (const PreflightCamera& camera : report.cameras)
    add_row("cameras", FormatPreflightCamera(camera));
  for (const PreflightVideo& video : report.videos) {
    add_row("videos", std::format("{}, {}x{}, {}", video.name, video.size.width, video.size.height,
                                  FormatDuration(video.duration_s)));
  }
  add_row("GNSS",
          report.gnss_image_count == 0 ? "none" : FormatImageCount(report.gnss_image_count));
  for (const BandLabel& band : report.bands)
    add_row("bands", std::format("{} {} nm", band.name, band.wavelength_nm));
  for (const std::string& note : report.notes) add_row("notes", note);
  if (report.problems.empty()) add_row("problems", "none");
  for (const PreflightProblem& problem : report.problems) add_row("problems", problem.message);
  add_row("estimate", FormatResourceEstimate(report.estimate));
  return lines;
}

}  // namespace relievo

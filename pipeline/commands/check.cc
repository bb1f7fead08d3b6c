#include "relievo/pipeline/check.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <span>
#include <tuple>

#include "pipeline/input/input_set.h"
#include "pipeline/input/keyframes.h"
#include "pipeline/input/survey_checks.h"
#include "pipeline/runtime/scheduler.h"
#include "pipeline/stages/stages.h"
#include "pipeline/stages/workload.h"
#include "relievo/core/error.h"
#include "relievo/io/mesh_import.h"
#include "relievo/io/video.h"

namespace relievo {
namespace {

// Records messages as the notes and problems of `report`.
class MessageCollector final : public Progress {
 public:
  explicit MessageCollector(PreflightReport& report) : report_(report) {}

  void LogInfo(std::string_view message) override {
    const std::scoped_lock lock(mutex_);
    report_.notes.emplace_back(message);
  }
  void LogWarning(std::string_view message) override { AddProblem("warning", message); }
  void ReportFinding(const Finding& finding) override {
    if (finding.level != VerdictLevel::kGood) AddProblem(finding.code, finding.message);
  }
  void ReportSkippedImage(std::string_view /*image_name*/, std::string_view message) override {
    AddProblem("unreadable_image", message);
  }

 private:
  void AddProblem(std::string_view code, std::string_view message) {
    const std::scoped_lock lock(mutex_);
    report_.problems.push_back({std::string(code), std::string(message)});
  }

  PreflightReport& report_;
  std::mutex mutex_;
};

// Returns a placeholder image for each keyframe that the videos are expected to yield. Throws if
// none of them is readable.
std::vector<InputImage> InspectVideos(std::span<const Path> video_paths,
                                      const VideoOptions& options, PreflightReport& report) {
  constexpr double kKeyframesPerSecond = 2;
  std::vector<InputImage> keyframes;
  for (const Path& video_path : video_paths) {
    VideoHeader header;
    try {
      header = ReadVideoHeader(video_path);
    } catch (const Error& error) {
      if (keyframes.empty() && video_path == video_paths.back()) throw;
      report.problems.push_back({"unreadable_video", error.what()});
      continue;
    }
    report.videos.push_back({video_path.filename().string(), header.size, header.duration_s});
    const auto keyframe_count = static_cast<size_t>(
        std::clamp<double>(kKeyframesPerSecond * header.duration_s, 2, kMaxImageCount));
    keyframes.insert(keyframes.end(), keyframe_count, {.size = header.size});
  }
  if (options.keyframe_count && !keyframes.empty())
    keyframes.resize(*options.keyframe_count, keyframes.back());
  return keyframes;
}

std::vector<PreflightCamera> GroupPreflightCameras(std::span<const InputImage> images) {
  std::map<std::tuple<CameraTags, int, int>, int> image_count_by_camera;
  for (const InputImage& image : images) {
    ++image_count_by_camera[{image.tags.camera, std::max(image.size.width, image.size.height),
                             std::min(image.size.width, image.size.height)}];
  }
  std::vector<PreflightCamera> cameras;
  for (const auto& [camera, image_count] : image_count_by_camera) {
    const auto& [tags, long_side_px, short_side_px] = camera;
    cameras.push_back(
        {tags.make_and_model, tags.focal_length_px, long_side_px, short_side_px, image_count});
  }
  return cameras;
}

}  // namespace

PreflightReport RunPreflightCheck(const Path& input_path, const ReconstructOptions& options) {
  CheckOptions(options);
  if (options.mesh.edited_mesh_path) CheckMeshFileHeader(*options.mesh.edited_mesh_path);
  PreflightReport report;
  InputSet inputs{.images =
                      InspectVideos(FindInputVideos(input_path, options), options.video, report)};
  if (inputs.images.empty()) {
    MessageCollector collector(report);
    try {
      inputs = ReadInputSet({input_path, options.masks}, options, collector);
    } catch (const Error& error) {
      // There will be no report, and the unreadable files may be the cause.
      std::string details;
      std::ranges::sort(report.problems, {}, &PreflightProblem::message);
      for (const PreflightProblem& problem : report.problems) {
        if (problem.code == "unreadable_image") details += ". " + problem.message;
      }
      throw Error("{}{}", error.what(), details);
    }
    report.problems.append_range(CheckSurveyInputs(inputs, options, collector));
    report.cameras = GroupPreflightCameras(inputs.images);
  } else if (options.maps.boundary_path) {
    ReadBoundary(*options.maps.boundary_path);  // The other survey files name the keyframes.
  }
  report.image_count = inputs.images.size();
  report.gnss_image_count = std::ranges::count_if(inputs.images, [](const InputImage& image) {
    return image.tags.acquisition.gnss.has_value();
  });
  if (inputs.multispectral) report.bands = inputs.multispectral->dataset.bands;

  const Workload workload(inputs.images, inputs.multispectral ? &*inputs.multispectral : nullptr,
                          options);
  const Scheduler scheduler(GetStageGraph(), workload, StageId::kReport);
  try {
    scheduler.CheckMemory();
  } catch (const Error& error) {
    report.problems.push_back(
        {.code = "insufficient_memory", .message = error.what(), .is_fatal = true});
  }
  std::ranges::sort(report.problems, {}, &PreflightProblem::message);
  report.estimate = scheduler.EstimateResources();
  return report;
}

}  // namespace relievo

#include "pipeline/targets/target_search.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

namespace relievo {
namespace {

using InputImagesById = std::map<uint32_t, const InputImage*>;

CacheKey GetTargetImageKey(std::string_view kind, const InputImage& image) {
  return CacheKey(StageId::kGeoreference, kind, 1)
      .Add(image.content_key)
      .Add(image.is_mirrored ? 1 : 0);
}

std::map<uint32_t, std::vector<TargetDetection>> DetectTargetCandidates(
    const InputImagesById& images, const TargetTaskRunner& run_tasks) {
  TargetImageTasks tasks{.label = "targets", .detect = [](int, const GrayImage& pixels) {
                           return DetectTargets(pixels);
                         }};
  for (const InputImage* image : images | std::views::values) {
    tasks.images.push_back(*image);
    tasks.keys.push_back(GetTargetImageKey("target candidates", *image));
  }
  TargetTaskResults results = run_tasks(tasks);
  std::map<uint32_t, std::vector<TargetDetection>> candidates;
  for (const auto& [image_id, detections] : std::views::zip(images | std::views::keys, results))
    candidates[image_id] = std::move(detections);
  return candidates;
}

// Turns the predictions that their images confirm into detections.
void TransferTargets(const InputImagesById& images, const TargetTaskRunner& run_tasks,
                     std::span<AssignedTarget> targets) {
  std::map<uint32_t, std::vector<AssignedTarget*>> targets_by_image_id;
  for (AssignedTarget& target : targets) {
    for (const uint32_t image_id : target.predictions | std::views::keys)
      targets_by_image_id[image_id].push_back(&target);
  }
  if (targets_by_image_id.empty()) return;
  TargetImageTasks tasks{.label = "marks"};
  std::vector<std::vector<TargetPrediction>> predictions;
  for (const auto& [image_id, image_targets] : targets_by_image_id) {
    tasks.images.push_back(*images.at(image_id));
    CacheKey& key = tasks.keys.emplace_back(GetTargetImageKey("marks", tasks.images.back()));
    predictions.emplace_back();
    for (const AssignedTarget* target : image_targets) {
      const auto& [expected, tolerance_px] =
          predictions.back().emplace_back(target->predictions.at(image_id));
      key.AddQuantized(expected.pixel.x()).AddQuantized(expected.pixel.y()).Add(expected.radius_px);
      key.Add(std::to_underlying(expected.kind)).Add(tolerance_px);
    }
  }
  tasks.detect = [&](int index, const GrayImage& pixels) {
    std::vector<TargetDetection> detections;
    // A radius of 0 records that the target was not found.
    for (const TargetPrediction& prediction : predictions[index])
      detections.push_back(RedetectTarget(pixels, prediction).value_or(TargetDetection()));
    return detections;
  };
  const TargetTaskResults results = run_tasks(tasks);
  for (const auto& [entry, detections] : std::views::zip(targets_by_image_id, results)) {
    for (const auto& [target, detection] : std::views::zip(entry.second, detections)) {
      if (detection.radius_px > 0) target->detections[entry.first] = detection;
    }
  }
  for (AssignedTarget& target : targets) target.predictions.clear();
}

}  // namespace

TargetAssignment SearchForTargets(std::span<const InputImage> images, const Survey& survey,
                                  const SparseModel& model, const TargetTaskRunner& run_tasks) {
  const auto image_ids = model.GetImageIdsByName();
  InputImagesById registered_images;
  for (const InputImage& image : images) {
    if (image_ids.contains(image.name)) registered_images[image_ids.at(image.name)] = &image;
  }
  TargetAssignment assignment =
      AssignTargets(survey, model, DetectTargetCandidates(registered_images, run_tasks));
  for (AssignedTarget& target : assignment.targets) {
    std::erase_if(target.predictions,
                  [&](const auto& entry) { return !registered_images.contains(entry.first); });
  }
  TransferTargets(registered_images, run_tasks, assignment.targets);
  return assignment;
}

std::vector<MarkerObservation> ListNewObservations(const Marker& marker,
                                                   const AssignedTarget& target,
                                                   const SparseModel& model) {
  std::vector<MarkerObservation> observations;
  for (const auto& [image_id, detection] : target.detections) {
    const std::string& name = model.images.at(image_id).name;
    if (!std::ranges::contains(marker.observations, name, &MarkerObservation::image_name))
      observations.push_back({name, detection.pixel});
  }
  return observations;
}

}  // namespace relievo

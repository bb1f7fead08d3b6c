#include "pipeline/targets/target_image_tasks.h"

#include <algorithm>
#include <ranges>

#include "pipeline/stages/image_tasks.h"
#include "relievo/core/resample.h"

namespace relievo {
namespace {

// The gray pyramid, the thresholded image and its contours.
constexpr size_t kTargetDetectionBytesPerPixel = 16;

TargetTaskResults RunCachedTargetTasks(const TaskRunner& runner, const TargetImageTasks& tasks) {
  const auto sizes =
      tasks.images | std::views::transform(&InputImage::size) | std::ranges::to<std::vector>();
  const auto process = [&](int index, ColorImage pixels, const Path& path) {
    const GrayImage gray = ToGray(pixels);
    pixels = {};
    const std::vector<TargetDetection> detections = tasks.detect(index, gray);
    WriteFile(path, [&](std::ostream& stream) { WriteVector(stream, detections); });
  };
  const ImageTaskBatch batch{tasks.label, tasks.images, tasks.keys,
                             sizes,       process,      kTargetDetectionBytesPerPixel};
  runner.Run(MakeImageTasks(batch, runner));
  TargetTaskResults results(tasks.keys.size());
  for (const auto& [key, detections] : std::views::zip(tasks.keys, results)) {
    if (runner.cache().Contains(key))
      detections = BinaryReader(runner.cache().GetPath(key)).ReadVector<TargetDetection>();
  }
  return results;
}

TargetTaskResults RunInMemoryTargetTasks(const StageCall& call, const TargetImageTasks& tasks) {
  size_t bytes_per_task = 0;
  for (const InputImage& image : tasks.images) {
    bytes_per_task = std::max(
        bytes_per_task, EstimateDecodingBytes(image, image.size, kTargetDetectionBytesPerPixel));
  }
  return call.RunTasks(tasks.label, tasks.images.size(), bytes_per_task, [&](int index) {
    const GrayImage gray = ToGray(DecodeImage(tasks.images[index], tasks.images[index].size));
    return tasks.detect(index, gray);
  });
}

}  // namespace

TargetTaskRunner CreateCachedTargetTaskRunner(const TaskRunner& runner) {
  return std::bind_front(RunCachedTargetTasks, std::cref(runner));
}

TargetTaskRunner CreateInMemoryTargetTaskRunner(const StageCall& call) {
  return std::bind_front(RunInMemoryTargetTasks, std::cref(call));
}

}  // namespace relievo

#pragma once

#include <functional>
#include <vector>

#include "pipeline/in_memory/stage_call.h"
#include "pipeline/input/input_image.h"
#include "pipeline/runtime/task_runner.h"
#include "relievo/sfm/targets.h"

namespace relievo {

// One task per image, which looks for targets at its full resolution.
struct TargetImageTasks {
  std::string_view label;
  std::vector<InputImage> images;
  std::vector<CacheKey> keys;
  std::function<std::vector<TargetDetection>(int index, const GrayImage& pixels)> detect;
};

// The result of each task; empty for an image that cannot be decoded.
using TargetTaskResults = std::vector<std::vector<TargetDetection>>;
using TargetTaskRunner = std::function<TargetTaskResults(const TargetImageTasks&)>;

// The results refer to their argument.
TargetTaskRunner CreateCachedTargetTaskRunner(const TaskRunner& runner);
TargetTaskRunner CreateInMemoryTargetTaskRunner(const StageCall& call);

}  // namespace relievo

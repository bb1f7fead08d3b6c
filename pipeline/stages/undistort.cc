#include "pipeline/stages/image_tasks.h"
#include "pipeline/stages/run_context.h"
#include "pipeline/stages/stages.h"
#include "pipeline/stages/view_planning.h"

namespace relievo {
namespace {

// Undistorts the registered images that can be decoded.
CachedViews UndistortViews(const RunContext& context) {
  const std::vector<ImageViewPlan> plans =
      PlanImageViews(context.model, context.inputs.images, context.options.depth.quality,
                     context.runner.memory_budget_bytes());
  std::vector<InputImage> images;
  std::vector<ImageSize> sizes;
  std::vector<CacheKey> keys;
  for (const ImageViewPlan& plan : plans) {
    images.push_back(plan.image());
    sizes.push_back(plan.decoded_size);
    keys.push_back(plan.views[0].entry_key);
  }
  const auto undistort = [&](int index, const ColorImage& pixels, const Path& path) {
    WriteFile(path, [&](std::ostream& stream) {
      WarpImageViews(plans[index], pixels,
                     [&](const ColorImage& colors, const Image<uint8_t>& mask) {
                       WriteImage(stream, colors);
                       if (!mask.empty()) WriteImage(stream, mask);
                     });
    });
  };
  const ImageTaskBatch batch{"undistort", images, keys, sizes, undistort};
  context.runner.Run(MakeImageTasks(batch, context.runner));
  std::vector<UndistortedView> views;
  for (const int index : FindDecodedImages(batch, context.runner.cache()))
    views.append_range(plans[index].views);
  return {context.runner.cache(), std::move(views)};
}

StageResult RunUndistortStage(RunContext& context) {
  context.views = UndistortViews(context);
  RemoveDecodedImages(context.runner.cache());
  context.summary.registered_image_count = context.views->image_count();
  return {};
}

StageEstimate EstimateUndistortStage(const Workload& workload) {
  size_t max_task_bytes = 0;
  for (const InputImage& image : workload.images)
    max_task_bytes = std::max(max_task_bytes, EstimateDecodingBytes(image, image.size));
  return {
      .duration_s = workload.EvaluateCost({.per_megapixel = 0.004, .per_matching_megapixel = 0.01}),
      .min_task_bytes = max_task_bytes,
      .task_count = workload.images.size(),
      .task_name = "the largest image"};
}

}  // namespace

StageDefinition DefineUndistortStage() {
  return {.id = StageId::kUndistort,
          .phase = Phase::kDepth,
          .dependencies = {StageId::kCameras},
          .shard_step = Shard::Step::kDepth,
          .estimate = EstimateUndistortStage,
          .run = RunUndistortStage};
}

}  // namespace relievo

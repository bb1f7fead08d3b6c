#include <cmath>
#include <ranges>

#include "pipeline/networks/depth_estimators.h"
#include "pipeline/stages/dense_stages.h"
#include "pipeline/stages/depth_reuse.h"
#include "pipeline/stages/stages.h"
#include "pipeline/stages/view_depth.h"
#include "relievo/device/plane_sweep_estimator.h"

// The view selection stage, which may need low-resolution depth maps, and the depth stage.
namespace relievo {
namespace {

std::function<StereoBackend&()> MakeBackendGetter(const RunContext& context) {
  return [&context]() -> StereoBackend& { return *context.stereo_backend.get(); };
}

// `estimator_key` identifies the stage, the kind of entry and the estimator.
DepthTask CreateDepthTask(const CacheKey& estimator_key, const CachedViews& views, int view_index,
                          const ViewSelection& selection, int pyramid_level) {
  DepthTask task{view_index, selection, pyramid_level, estimator_key};
  task.images_key.Add(pyramid_level)
      .Add(GetDepthResolution(views[view_index], pyramid_level).should_search_half_resolution ? 1
                                                                                              : 0);
  for (const int index : ListMatchedViewIndices(views, task))
    task.images_key.Add(views[index].decoded_image_key).Add(views[index].pinhole.part_index);
  const std::span<const int> source_indices = GetMatchedSourceIndices(selection);
  CacheKey geometry_key =
      HashRelativeGeometry(views, view_index, source_indices, selection.inverse_depth_range);
  geometry_key.Add(views[view_index].GetColorKey());
  for (const int source_index : source_indices) geometry_key.Add(views[source_index].GetColorKey());
  task.geometry_digest = geometry_key.digest();
  return task;
}

CacheKey HashDepthEstimator(StageId stage, std::string_view kind, const DepthEstimator& estimator) {
  return CacheKey(stage, kind, 7).Add(estimator.GetIdentity());
}

// Runs those of `tasks` whose element of `keys` is not in the cache.
void RunDepthTasks(const TaskRunner& runner, std::string_view label, const CachedViews& views,
                   std::span<const DepthTask> tasks, std::span<const CacheKey> keys,
                   const DepthEstimator& estimator) {
  const auto estimate_depth = [&](int task_index, const Path& path) {
    const DepthTask& task = tasks[task_index];
    const DepthMap depth_map =
        EstimateViewDepth(estimator, views, task.view_index, task.selection, task.pyramid_level);
    if (task.pyramid_level == 0) WriteMatchingGeometry(path, views, task, depth_map);
    WriteDepthMapFile(path, depth_map);
  };
  // A shard stops after the stage that it divides, so a partial batch needs no handling.
  if (!tasks.empty())
    std::ignore = runner.RunShardable(
        {label, keys, estimator.EstimateMemoryBytes(views.max_pixel_count()), estimate_depth});
}

ProbeDepthLoader RunCachedProbes(const RunContext& context, std::span<const DepthProbe> probes) {
  const CachedViews& views = *context.views;
  const std::unique_ptr<DepthEstimator> estimator =
      CreatePlaneSweepEstimator(MakeBackendGetter(context), MakeProbeDepthOptions());
  const CacheKey estimator_key = HashDepthEstimator(StageId::kViewSelection, "probe", *estimator);
  std::vector<DepthTask> tasks;
  std::vector<CacheKey> keys;
  for (const auto& [view_index, selection, pyramid_level] : probes) {
    tasks.push_back(CreateDepthTask(estimator_key, views, view_index, selection, pyramid_level));
    keys.push_back(tasks.back().GetMatchingKey());
  }
  RunDepthTasks(context.runner, "probe", views, tasks, keys, *estimator);
  return [&context, keys](size_t probe_index) {
    return ReadDepthMapFile(context.runner.cache().GetPath(keys[probe_index]));
  };
}

// In a shard, some of the depth maps of the result may be missing.
CachedViews EstimateDepthMaps(const RunContext& context) {
  const CachedViews& views = *context.views;
  const std::vector<ViewSelection>& selections = context.view_selections;
  const std::unique_ptr<DepthEstimator> estimator =
      CreateDepthEstimator(MakeBackendGetter(context), context.options.depth);
  const CacheKey estimator_key = HashDepthEstimator(StageId::kDepth, "depth", *estimator);
  std::vector<DepthTask> tasks;
  tasks.reserve(selections.size());
  for (int view_index = 0; view_index < views.size(); ++view_index)
    tasks.push_back(CreateDepthTask(estimator_key, views, view_index, selections[view_index], 0));
  const auto reusable_maps = FindReusableDepthMaps(context.runner.cache(), views, tasks);
  std::vector<CacheKey> keys;
  for (const auto& [task, reusable_map] : std::views::zip(tasks, reusable_maps))
    keys.push_back(reusable_map ? reusable_map->matching_key : task.GetMatchingKey());
  RunDepthTasks(context.runner, "depth", views, tasks, keys, *estimator);
  CorrectDepthMaps(context.runner, views, tasks, reusable_maps, keys);
  return views.CopyWithDepthMaps(std::move(keys));
}

StageResult RunViewSelectionStage(RunContext& context) {
  context.view_selections = SelectViews(context.model, *context.views,
                                        std::bind_front(RunCachedProbes, std::cref(context)));
  return {};
}

StageResult RunDepthStage(RunContext& context) {
  context.raw_depth = EstimateDepthMaps(context);
  ReportImagesWithoutDepth(*context.views, context.view_selections, context.log);
  return {};
}

// Creating the estimator also rejects an invalid model before any stage runs.
StageEstimate EstimateDepthStage(const Workload& workload) {
  const DepthStageOptions& options = workload.options.depth;
  return {
      .duration_s = workload.EvaluateCost(
          {.per_matching_megapixel = UsesNetwork(options.method) ? 13 : 1.65}),
      .disk_bytes = workload.EvaluateCost({.per_matching_megapixel = 16e6}),
      .min_task_bytes =
          CreateDepthEstimator({}, options)->EstimateMemoryBytes(workload.max_matching_pixel_count),
      .task_count = workload.images.size(),
      .task_name = "the depth map of one view",
      .memory_hint = "use a lower --quality"};
}

}  // namespace

CacheKey HashRelativeGeometry(const CachedViews& views, int reference_index,
                              std::span<const int> source_indices, InverseDepthRange range) {
  CacheKey key;
  key.AddQuantized(std::log(range.median));
  key.AddQuantized(std::log(range.max));
  const Pose world_from_reference = views[reference_index].view.cam_from_world.Inverse();
  for (const int source_index : source_indices) {
    const Pose source_from_reference =
        views[source_index].view.cam_from_world * world_from_reference;
    const Eigen::Matrix3d rotation = source_from_reference.rotation.toRotationMatrix();
    for (const double coefficient : rotation.reshaped()) key.AddQuantized(coefficient);
    for (const double coordinate : source_from_reference.translation)
      key.AddQuantized(coordinate * range.max);
  }
  return key;
}

StageDefinition DefineViewSelectionStage() {
  return {.id = StageId::kViewSelection,
          .phase = Phase::kDepth,
          .dependencies = {StageId::kUndistort},
          .shard_step = Shard::Step::kDepth,
          .run = RunViewSelectionStage};
}

StageDefinition DefineDepthStage() {
  return {.id = StageId::kDepth,
          .phase = Phase::kDepth,
          .dependencies = {StageId::kViewSelection},
          .shard_step = Shard::Step::kDepth,
          .estimate = EstimateDepthStage,
          .run = RunDepthStage};
}

}  // namespace relievo

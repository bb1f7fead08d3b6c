#include "pipeline/stages/dense_stages.h"
#include "pipeline/stages/stages.h"
#include "relievo/fusion/reconciliation.h"

namespace relievo {
namespace {

bool ShouldFilterDepth(const Workload& workload) {
  return workload.options.until > Phase::kDepth ||
         std::ranges::contains(workload.options.exports, Format::kDepth);
}

CachedViews FilterDepthMaps(const RunContext& context) {
  const CachedViews& raw_depth = *context.raw_depth;
  const std::vector<ViewSelection>& selections = context.view_selections;
  std::vector<CacheKey> keys(raw_depth.size(), CacheKey(StageId::kDepthFilter, "filtered", 4));
  for (int view_index = 0; view_index < raw_depth.size(); ++view_index) {
    const auto& [source_indices, range] = selections[view_index];
    CacheKey& key = keys[view_index].Add(raw_depth.GetDepthKey(view_index));
    key.Add(HashRelativeGeometry(raw_depth, view_index, source_indices, range));
    for (const int source_index : source_indices) key.Add(raw_depth.GetDepthKey(source_index));
  }
  const auto filter = [&](int view_index, const Path& path) {
    WriteDepthMapFile(path, FilterViewDepth(raw_depth, view_index, selections[view_index]));
  };
  context.runner.Run({"filter", keys, kFusionBytesPerPixel * raw_depth.max_pixel_count(), filter});
  return raw_depth.CopyWithDepthMaps(std::move(keys));
}

CachedViews ReconcileDepthMaps(const RunContext& context, const CachedViews& filtered) {
  const std::vector<std::vector<int>> overlapping_views =
      ListOverlappingViews(filtered, context.view_selections);
  std::vector<CacheKey> keys(filtered.size(), CacheKey(StageId::kDepthFilter, "reconciled", 1));
  for (int view_index = 0; view_index < filtered.size(); ++view_index) {
    CacheKey& key = keys[view_index].Add(filtered.GetDepthKey(view_index));
    key.Add(HashRelativeGeometry(filtered, view_index, overlapping_views[view_index],
                                 context.view_selections[view_index].inverse_depth_range));
    for (const int other_index : overlapping_views[view_index])
      key.Add(filtered.GetDepthKey(other_index)).Add(other_index < view_index ? 1 : 0);
  }
  const auto reconcile = [&](int view_index, const Path& path) {
    WriteDepthMapFile(path, ReconcileDepthMap(filtered, view_index, overlapping_views[view_index],
                                              context.raw_depth->ReadDepthMap(view_index)));
  };
  context.runner.Run(
      {"reconcile", keys, kFusionBytesPerPixel * filtered.max_pixel_count(), reconcile});
  return filtered.CopyWithDepthMaps(std::move(keys));
}

StageResult RunDepthFilterStage(RunContext& context) {
  context.filtered_depth = ReconcileDepthMaps(context, FilterDepthMaps(context));
  // Every dense result derives from these depth maps, and is written in this frame.
  CacheKey key = context.filtered_depth->GetCombinedKey();
  return {.key = key.Add(HashOutputFrame(context.georeference.frame)).digest(),
          .on_publish = [&context] { RecordRun(context); }};
}

}  // namespace

CacheKey HashOutputFrame(const OutputFrame& frame) {
  CacheKey key;
  key.AddValues({frame.origin.data(), 3}).AddValues({frame.file_offset.data(), 3});
  key.Add(frame.crs_code).Add(std::to_underlying(frame.up_axis));
  if (frame.map_frame) {
    const auto& coefficients = frame.map_frame->map_from_model.coefficients;
    key.AddValues({coefficients.data(), static_cast<size_t>(coefficients.size())});
    key.AddValues({frame.map_frame->meters_per_unit.data(), 3});
  }
  return key;
}

StageDefinition DefineDepthFilterStage() {
  return {.id = StageId::kDepthFilter,
          .phase = Phase::kDepth,
          .dependencies = {StageId::kDepth},
          .shard_step = Shard::Step::kTiles,
          .is_enabled = ShouldFilterDepth,
          .run = RunDepthFilterStage};
}

}  // namespace relievo

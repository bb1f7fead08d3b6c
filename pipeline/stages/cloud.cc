#include "pipeline/stages/dense_stages.h"
#include "pipeline/stages/roi.h"
#include "pipeline/stages/stages.h"
#include "relievo/core/error.h"
#include "relievo/fusion/point_fusion.h"
#include "relievo/io/ply.h"

namespace relievo {
namespace {

CachedCloud OpenCachedCloud(const Cache& cache, std::span<const CacheKey> chunk_keys) {
  CachedCloud cloud;
  for (const CacheKey& key : chunk_keys) {
    cloud.chunk_paths.push_back(cache.GetPath(key));
    cloud.point_count += BinaryReader(cloud.chunk_paths.back()).ReadCount(sizeof(CloudPoint));
  }
  return cloud;
}

// Returns the points of `context.cloud` in the box of `--roi`. The maps use the uncropped cloud.
CachedCloud CropCloud(RunContext& context) {
  SelectRoi(context);
  const ConvexRegion& region = context.roi->region;
  std::vector<CacheKey> keys;
  keys.reserve(context.cloud.chunk_paths.size());
  for (const Path& chunk_path : context.cloud.chunk_paths) {
    keys.push_back(AddRegionToKey(CacheKey(StageId::kCloud, "cropped", 1), region)
                       .Add(chunk_path.filename().string()));
  }
  const auto crop = [&](int view_index, const Path& path) {
    const std::vector<CloudPoint> points = ReadCroppedChunk(context, region, view_index);
    WriteFile(path, [&](std::ostream& stream) { WriteVector(stream, points); });
  };
  context.runner.Run(
      {"crop", keys, sizeof(CloudPoint) * context.filtered_depth->max_pixel_count(), crop});
  CachedCloud cloud = OpenCachedCloud(context.runner.cache(), keys);
  if (cloud.point_count == 0) {
    const Eigen::Vector3d& offset = context.georeference.frame.file_offset;
    throw Error(
        "the box of --roi contains none of the {} dense points; give it in the coordinates of "
        "cloud.ply, whose offset is ({}, {}, {})",
        context.cloud.point_count, offset.x(), offset.y(), offset.z());
  }
  return cloud;
}

void WriteCloudArtifact(const RunContext& context, const CachedCloud& cloud, const Path& path) {
  const OutputFrame& frame = context.georeference.frame;
  const auto read_chunk = [&](int view_index) {
    std::vector<CloudPoint> points = cloud.ReadChunk(view_index);
    frame.TransformToFile(points);
    return points;
  };
  WriteCloudPly(path, GetPlacement(frame), cloud.point_count,
                static_cast<int>(cloud.chunk_paths.size()), read_chunk,
                context.bands ? context.bands->CreatePointProperties(cloud, frame.origin)
                              : ExtraPointProperties());
}

// Throws if there are almost no points.
CachedCloud FuseDepthMaps(const RunContext& context) {
  const CachedViews& filtered_depth = *context.filtered_depth;
  const Eigen::Vector3d& origin = context.georeference.frame.origin;
  std::vector<CacheKey> keys(filtered_depth.size(),
                             CacheKey(StageId::kCloud, "points", 3).AddValues({origin.data(), 3}));
  for (int view_index = 0; view_index < filtered_depth.size(); ++view_index)
    keys[view_index].Add(filtered_depth.GetDepthAndPoseKey(view_index));
  const auto fuse = [&](int view_index, const Path& path) {
    const std::vector<CloudPoint> points = FuseViewPoints(filtered_depth, view_index, origin);
    WriteFile(path, [&](std::ostream& stream) { WriteVector(stream, points); });
  };
  context.runner.Run(
      {"cloud", keys, kFusionBytesPerPixel * filtered_depth.max_pixel_count(), fuse});

  CachedCloud cloud = OpenCachedCloud(context.runner.cache(), keys);
  CheckFusedPointCount(cloud.point_count, filtered_depth);
  return cloud;
}

StageResult RunCloudStage(RunContext& context) {
  context.cloud = FuseDepthMaps(context);
  const CachedCloud cloud = context.options.mesh.roi.box ? CropCloud(context) : context.cloud;
  context.summary.points = cloud.point_count;
  CacheKey key = HashOutputFrame(context.georeference.frame);
  for (const Path& chunk_path : cloud.chunk_paths) key.Add(chunk_path.filename().string());
  if (context.bands) key.Add(context.bands->key());
  const auto write = [&context, cloud](const Path& path) {
    WriteCloudArtifact(context, cloud, path);
  };
  return {.key = key.digest(), .outputs = {.artifacts = {{kCloudName, key, write}}}};
}

// Includes the cost of the depth filter and report stages.
StageEstimate EstimateCloudStage(const Workload& workload) {
  return {.duration_s = workload.EvaluateCost({.per_matching_megapixel = 0.44}),
          .work_kind = WorkKind::kScalar,
          .disk_bytes = workload.EvaluateCost({.per_matching_megapixel = 33e6}),
          .min_task_bytes = kFusionBytesPerPixel * workload.max_matching_pixel_count,
          .task_count = workload.images.size(),
          .task_name = "the fusion of one view",
          .memory_hint = "use a lower --quality"};
}

}  // namespace

StageDefinition DefineCloudStage() {
  return {.id = StageId::kCloud,
          .phase = Phase::kCloud,
          .dependencies = {StageId::kDepthFilter, StageId::kBands},
          .shard_step = Shard::Step::kTiles,
          .output_prefixes = {kCloudName},
          .estimate = EstimateCloudStage,
          .list_outputs = [](const RunContext&) { return std::vector<std::string>{kCloudName}; },
          .run = RunCloudStage};
}

}  // namespace relievo

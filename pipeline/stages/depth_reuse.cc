#include "pipeline/stages/depth_reuse.h"

#include <algorithm>
#include <ranges>

#include "pipeline/stages/dense_stages.h"
#include "relievo/core/parallel.h"
#include "relievo/mvs/depth.h"

namespace relievo {
namespace {

// The file has the two digests of the `DepthTask`, then the `MatchingGeometry`.
Path GetMatchingGeometryPath(Path entry_path) { return entry_path.concat(".geometry"); }

std::vector<PosedPinholeView> GetMatchedViews(const CachedViews& views, const DepthTask& task) {
  std::vector<PosedPinholeView> matched_views;
  for (const int view_index : ListMatchedViewIndices(views, task))
    matched_views.push_back({views[view_index].pinhole, views[view_index].view.cam_from_world});
  return matched_views;
}

}  // namespace

std::vector<int> ListMatchedViewIndices(const CachedViews& views, const DepthTask& task) {
  std::vector<int> view_indices(std::from_range, GetMatchedSourceIndices(task.selection));
  std::ranges::sort(view_indices, {}, [&](int view_index) {
    return std::tie(views[view_index].image.name, views[view_index].pinhole.part_index);
  });
  view_indices.insert(view_indices.begin(), task.view_index);
  return view_indices;
}

void WriteMatchingGeometry(const Path& entry_path, const CachedViews& views, const DepthTask& task,
                           const DepthMap& depth_map) {
  const MatchingGeometry geometry = SampleMatchingGeometry(
      GetMatchedViews(views, task), task.selection.inverse_depth_range, depth_map);
  WriteFile(GetMatchingGeometryPath(entry_path), [&](std::ostream& stream) {
    stream << task.images_key.digest() << '\0' << task.geometry_digest << '\0';
    WriteValue(stream, geometry.camera);
    WriteValue(stream, geometry.max_inverse_depth);
    WriteVector(stream, geometry.samples);
  });
}

std::vector<std::optional<ReusableDepthMap>> FindReusableDepthMaps(
    const Cache& cache, const CachedViews& views, std::span<const DepthTask> tasks) {
  std::map<std::string, Path> geometry_path_by_images_digest;
  for (const Path& entry_path : cache.ListIndexedEntries(StageId::kDepth)) {
    const Path path = GetMatchingGeometryPath(entry_path);
    if (IsNonEmptyFile(path))
      geometry_path_by_images_digest[BinaryReader(path).ReadString()] = path;
  }
  std::vector<std::optional<ReusableDepthMap>> reusable_maps(tasks.size());
  ParallelFor(static_cast<int>(tasks.size()), [&](int task_index) {
    const DepthTask& task = tasks[task_index];
    const auto path = geometry_path_by_images_digest.find(task.images_key.digest());
    if (path == geometry_path_by_images_digest.end()) return;
    BinaryReader reader(path->second);
    reader.ReadString();
    DepthTask earlier_task = task;
    earlier_task.geometry_digest = reader.ReadString();
    if (earlier_task.geometry_digest == task.geometry_digest) return;
    const MatchingGeometry geometry{reader.Read<PinholeCamera>(), reader.Read<float>(),
                                    reader.ReadVector<CorrespondenceSample>()};
    if (const std::optional<DepthCorrection> correction = FitDepthCorrection(
            geometry, GetMatchedViews(views, task), task.selection.inverse_depth_range))
      reusable_maps[task_index] = {earlier_task.GetMatchingKey(), *correction};
  });
  return reusable_maps;
}

void CorrectDepthMaps(const TaskRunner& runner, const CachedViews& views,
                      std::span<const DepthTask> tasks,
                      std::span<const std::optional<ReusableDepthMap>> reusable_maps,
                      std::span<CacheKey> depth_keys) {
  std::vector<std::pair<int, const ReusableDepthMap*>> corrections;  // With the view index.
  std::vector<CacheKey> keys;
  for (const auto& [task, reusable_map, depth_key] :
       std::views::zip(tasks, reusable_maps, depth_keys)) {
    if (!reusable_map) continue;
    depth_key = CacheKey(task.images_key.stage(), "corrected-depth", 2)
                    .Add(reusable_map->matching_key)
                    .Add(task.geometry_digest);
    corrections.emplace_back(task.view_index, &*reusable_map);
    keys.push_back(depth_key);
  }
  if (keys.empty()) return;
  const auto correct = [&](int index, const Path& path) {
    const auto& [view_index, reusable_map] = corrections[index];
    DepthMap depth_map =
        ApplyDepthCorrection(reusable_map->correction,
                             ReadDepthMapFile(runner.cache().GetPath(reusable_map->matching_key)));
    ClearMaskedPixels(views.ReadMask(view_index), depth_map);
    WriteDepthMapFile(path, depth_map);
  };
  std::ignore = runner.RunShardable(
      {"resample", keys, kFusionBytesPerPixel * views.max_pixel_count(), correct});
}

}  // namespace relievo

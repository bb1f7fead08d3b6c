#pragma once

#include "pipeline/runtime/task_runner.h"
#include "pipeline/stages/cached_views.h"
#include "relievo/mvs/depth_correction.h"

// Reuses the depth maps of the last completed run after the cameras were readjusted. A matched
// depth map's entry has a sibling with its `MatchingGeometry`. A corrected map is a separate entry,
// and always derives from a matched one, so errors do not accumulate.
namespace relievo {

struct DepthTask {
  CacheKey GetMatchingKey() const { return CacheKey(images_key).Add(geometry_digest); }

  int view_index;
  ViewSelection selection;
  int pyramid_level = 0;
  CacheKey images_key;          // The estimator and the decoded images, in any order of sources.
  std::string geometry_digest;  // The calibrations, relative poses and search range.
};

// A matched depth map that can be corrected for the cameras of a task.
struct ReusableDepthMap {
  CacheKey matching_key;
  DepthCorrection correction;
};

// Returns the reference view, then the matched source views in an order that does not depend on the
// cameras.
std::vector<int> ListMatchedViewIndices(const CachedViews& views, const DepthTask& task);

// Call it before writing `depth_map`, the result of `task`, to the cache entry `entry_path`.
void WriteMatchingGeometry(const Path& entry_path, const CachedViews& views, const DepthTask& task,
                           const DepthMap& depth_map);

// Returns nullopt for a task whose own entry applies. Interrupted runs and shards do not affect the
// result.
std::vector<std::optional<ReusableDepthMap>> FindReusableDepthMaps(
    const Cache& cache, const CachedViews& views, std::span<const DepthTask> tasks);

// Corrects `reusable_maps`, and replaces their elements of `depth_keys` by the keys of the results.
void CorrectDepthMaps(const TaskRunner& runner, const CachedViews& views,
                      std::span<const DepthTask> tasks,
                      std::span<const std::optional<ReusableDepthMap>> reusable_maps,
                      std::span<CacheKey> depth_keys);

}  // namespace relievo

#include "relievo/fusion/consistency.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "fusion/points/consistency_votes.h"
#include "fusion/points/depth_levels.h"
#include "fusion/points/edge_artifact_filter.h"
#include "fusion/points/speckle_filter.h"

namespace relievo {
namespace {

// Returns the depth map of `view_index` and its coarser levels, finest first.
std::vector<DepthLevel> ReadDepthLevels(const ViewSource& source, int view_index) {
  std::vector<DepthLevel> levels;
  levels.push_back({source.GetViews()[view_index].camera, source.ReadDepthMap(view_index)});
  for (DepthMap& coarser_level : std::exchange(levels[0].depth_map.coarser_levels, {}))
    levels.push_back({levels.back().camera.Downsample2x(), std::move(coarser_level)});
  return levels;
}

void CheckLevels(const ViewSource& source, int view_index, std::span<const int> source_views,
                 double matching_pixel_size_px, std::span<DepthLevel> levels) {
  const std::span<const View> views = source.GetViews();
  std::vector<ConsistencyVotes> votes;
  votes.reserve(levels.size());
  for (DepthLevel& level : levels) {
    const auto pixel_size_px = static_cast<float>(votes.empty() ? matching_pixel_size_px : 1);
    votes.emplace_back(View{level.camera, views[view_index].cam_from_world},
                       kConsistencyThresholdFootprints * pixel_size_px, level.depth_map);
  }
  for (const int source_index : source_views) {
    const std::vector<DepthLevel> source_levels = ReadDepthLevels(source, source_index);
    for (size_t i = 0; i < std::min(levels.size(), source_levels.size()); ++i) {
      votes[i].AddSource({source_levels[i].camera, views[source_index].cam_from_world},
                         source_levels[i].depth_map);
    }
  }
  for (ConsistencyVotes& level_votes : votes) level_votes.ApplyVotes();
}

}  // namespace

DepthMap FilterDepthMap(const ViewSource& source, int view_index, std::span<const int> source_views,
                        double matching_pixel_size_px) {
  std::vector<DepthLevel> levels = ReadDepthLevels(source, view_index);
  CheckLevels(source, view_index, source_views, matching_pixel_size_px, levels);
  RemoveDepthSpeckles(levels[0].camera, kMinSurfacePixelCount, levels[0].depth_map);
  const ColorImage colors = source.ReadColorImage(view_index);
  RemoveUnreliableCoarsePixels(colors, levels);
  DepthMap depth_map = MergeDepthLevels(levels);
  RemoveEdgeArtifacts(colors, depth_map);
  return depth_map;
}

}  // namespace relievo

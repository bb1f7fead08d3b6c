#pragma once

#include <span>
#include <vector>

#include "sfm/mapping/relative_pose.h"

namespace relievo {

// Merges the inlier matches of `edges` into tracks, by descending inlier count of the edge. Skips a
// match that would give a track two observations in one image.
std::vector<Track> BuildTracks(const ViewGraph& view_graph,
                               std::span<const RelativePoseEdge> edges);

// Selects long tracks that cover each image evenly, about `tracks_per_image` in each. They
// constrain the poses almost as well as all tracks, at a cost independent of the feature count.
std::vector<Track> SelectTracks(const ViewGraph& view_graph, std::span<const Track> tracks,
                                int tracks_per_image);

}  // namespace relievo

#pragma once

#include <span>
#include <vector>

#include "sfm/mapping/reconstruction.h"

namespace relievo {

// Partitions the images into covisible clusters of at most `max_cluster_size`, and returns for each
// cluster the parts of `tracks` that have at least two observations in it.
std::vector<std::vector<Track>> SplitTracksByImageCluster(std::span<const Track> tracks,
                                                          int image_count, int max_cluster_size);

}  // namespace relievo

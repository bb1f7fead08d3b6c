#pragma once

#include "relievo/core/progress.h"
#include "relievo/io/file.h"
#include "relievo/sfm/view_graph.h"

namespace relievo {

// COLMAP 3 has no equirectangular camera.
bool CanRunColmapMapper(const ViewGraph& view_graph);

// Runs the incremental mapper of the `colmap` program on the matches of `view_graph`, and returns
// the input of `RefineModels`. Throws if the program is missing or fails.
std::vector<SparseModel> RunColmapMapper(const ViewGraph& view_graph, const Path& scratch_directory,
                                         Progress& progress);

}  // namespace relievo

#pragma once

#include "relievo/core/sparse_model.h"
#include "sfm/mapping/reconstruction.h"

namespace relievo {

// Adds the rigs and frames of `reconstruction` to `model`, which has its images. COLMAP requires a
// frame for every image or for none, so each other camera becomes a rig of its own.
void AddRigsToModel(const Reconstruction& reconstruction, SparseModel& model);

// Sets the rig sensors of `view_graph`, and the rig slots of its images, from the rigs of `model`
// that have several sensors.
void AddRigsToViewGraph(const SparseModel& model, ViewGraph& view_graph);

}  // namespace relievo

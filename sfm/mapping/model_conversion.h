#pragma once

#include "relievo/core/sparse_model.h"
#include "sfm/mapping/reconstruction.h"

namespace relievo {

SparseModel ToSparseModel(const Reconstruction& reconstruction);

// Returns a view graph without pairs that has the images, triangulated keypoints and rigs of
// `model`.
ViewGraph ToViewGraph(const SparseModel& model);

// Inverts `ToSparseModel`. `view_graph` is the result of `ToViewGraph(model)`, possibly with
// further keypoints. Cameras of single images that differ only by an `ImageVariation` share a
// calibration again.
Reconstruction ToReconstruction(const SparseModel& model, const ViewGraph& view_graph);

}  // namespace relievo

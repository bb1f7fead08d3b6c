#pragma once

#include <span>
#include <vector>

#include "relievo/core/progress.h"
#include "relievo/core/sparse_model.h"
#include "relievo/sfm/model_uncertainty.h"
#include "relievo/sfm/view_graph.h"

namespace relievo {

// Checks of a model on evidence that its bundle adjustment did not fit.
struct PoseValidation {
  // The fraction of the verified matches between its images that agree with the poses, not counting
  // pairs that were identified as repeated structure.
  double epipolar_inlier_ratio = 0;
  // The fraction of its images that show something else than another image at the same position.
  double conflict_fraction = 0;
};

struct MappedModel {
  SparseModel model;  // At the feature extraction resolution; has only triangulated keypoints.
  PoseValidation validation;
  ModelUncertainty uncertainty;
  bool is_scale_metric = false;  // The unit is that of the configured rig.
};

struct MapperResult {
  std::vector<MappedModel> models;  // Disconnected, by descending image count.
  bool is_pure_rotation = false;    // The largest group of images has no baseline, and so no model.
};

// Returns the intrinsics of each image as far as the priors and the pairs determine them.
std::vector<CameraIntrinsics> EstimateInitialIntrinsics(const ViewGraph& view_graph);

// Runs global SfM: rotation averaging, global positioning, then bundle adjustment. Where the lens,
// the calibration or repeated structure admit several hypotheses, it fits each and keeps the best.
// Each solver failure is reported by `progress.LogWarning`; the failed refinement is skipped, or
// the model is discarded if it has no camera positions yet. The result is independent of the thread
// count.
MapperResult RunGlobalMapper(const ViewGraph& view_graph, Progress& progress);

// Calibrates, refines and validates `models`, which another mapper estimated from `view_graph`, as
// `RunGlobalMapper` does its own.
MapperResult RefineModels(const ViewGraph& view_graph, std::span<const SparseModel> models,
                          Progress& progress);

}  // namespace relievo

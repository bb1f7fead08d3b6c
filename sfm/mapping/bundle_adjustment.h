#pragma once

#include <expected>
#include <span>
#include <string>

#include "sfm/mapping/reconstruction.h"
#include "sfm/mapping/reduced_system.h"
#include "sfm/priors/priors.h"

namespace relievo {

struct BundleAdjustmentOptions {
  double loss_scale_px;        // Of the Cauchy loss.
  bool refine_all_intrinsics;  // If false, only the focal length and k1 are refined.
  int max_iteration_count;
  bool is_high_precision = false;  // So that weakly constrained deformations converge.
  bool has_constant_centers = false;
  // Frees each image's variation and each readout time, without priors. Only for linearization.
  bool frees_all_variations = false;
};

// Refines the registered poses, their cameras and rigs, and the positions of `tracks`. If `priors`
// is not null, also refines its biases and markers. If the solver fails, returns its message and
// leaves all arguments unchanged.
[[nodiscard]] std::expected<void, std::string> RunBundleAdjustment(
    const BundleAdjustmentOptions& options, std::span<Track> tracks, Reconstruction& reconstruction,
    Priors* priors = nullptr);

// The normal equations of bundle adjustment, with the column of the first parameter of each block.
// A column is -1 for a block that has no residual.
struct LinearizedBundle {
  ReducedSystem system;
  std::vector<int> pose_columns, variation_columns;  // Per image.
  std::vector<int> calibration_columns;
};

// Linearizes the problem of `RunBundleAdjustment` at the current values, and changes no argument.
// Returns nullopt if a residual is not finite.
std::optional<LinearizedBundle> LinearizeBundle(const BundleAdjustmentOptions& options,
                                                std::span<Track> tracks,
                                                Reconstruction& reconstruction,
                                                Priors* priors = nullptr);

}  // namespace relievo

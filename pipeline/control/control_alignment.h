#pragma once

#include <Eigen/Core>
#include <optional>
#include <span>
#include <vector>

#include "relievo/sfm/sim3.h"

namespace relievo {

enum class ControlFit {
  kNone,          // Nothing relates the model to the coordinates.
  kGeoreference,  // The run's georeference, unchanged.
  kOffset,        // The run's georeference, translated.
  kSimilarity,
  kAdjusted,  // The run's georeference, which was adjusted to exactly these GCPs.
};

struct ControlAlignment {
  ControlFit fit = ControlFit::kNone;
  Sim3 frame_from_model;
  std::vector<bool> inlier_mask;  // One per correspondence.
  // A similarity would turn or scale the run's georeference by more than GPS errors explain.
  bool contradicts_georeference = false;
};

// Fits as much of a similarity to `correspondences` as they determine better than `georeference`.
// `site_radius_m` is the horizontal RMS radius of all points, including the unmarked ones.
ControlAlignment AlignModelToControl(std::span<const PointCorrespondence> correspondences,
                                     const std::optional<Sim3>& georeference,
                                     const Eigen::Vector3d& up_in_model, double site_radius_m);

// Returns whether `correspondences` fit much better with X and Y swapped, seen from above.
bool AreControlAxesSwapped(std::span<const PointCorrespondence> correspondences,
                           const Eigen::Vector3d& up_in_model);

}  // namespace relievo

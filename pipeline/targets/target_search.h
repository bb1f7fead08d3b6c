#pragma once

#include <span>

#include "pipeline/targets/target_image_tasks.h"

namespace relievo {

// The search is quadratic in the number of points.
inline constexpr size_t kMaxTargetPointCount = 1000;

// Detects the targets of `survey.markers` in the registered `images`, and transfers each one to all
// images that show it. The result has no predictions left.
TargetAssignment SearchForTargets(std::span<const InputImage> images, const Survey& survey,
                                  const SparseModel& model, const TargetTaskRunner& run_tasks);

// Returns the detections of `target` in the images that `marker` has no observation in.
std::vector<MarkerObservation> ListNewObservations(const Marker& marker,
                                                   const AssignedTarget& target,
                                                   const SparseModel& model);

}  // namespace relievo

#pragma once

#include <algorithm>
#include <span>
#include <string>

#include "pipeline/input/input_set.h"
#include "pipeline/targets/target_image_tasks.h"
#include "relievo/geo/georeference.h"

// Target detection for the points of --gcp that have coordinates but no marks.
namespace relievo {

inline bool HasUnmarkedPoints(std::span<const Marker> markers) {
  return std::ranges::any_of(markers, [](const Marker& marker) {
    return marker.role != Marker::Role::kScaleBarEnd && marker.observations.empty();
  });
}

// Adds detected observations to the markers of `survey` that have fewer than 2, and reports those
// that are not found. Throws if too few GCPs remain.
void DetectMissingMarks(std::span<const InputImage> images, const SparseModel& model,
                        const TargetTaskRunner& run_tasks, Survey& survey, Progress& progress);

// Returns a GCP file with the user's marks, and the detected ones that the adjustment confirmed.
std::string FormatDetectedMarks(const InputSet& inputs, const Georeference& georeference);

}  // namespace relievo

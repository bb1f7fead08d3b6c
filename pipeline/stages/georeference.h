#pragma once

#include "pipeline/input/input_set.h"
#include "pipeline/targets/target_image_tasks.h"
#include "relievo/geo/georeference.h"
#include "relievo/io/models.h"
#include "relievo/sfm/gravity.h"

namespace relievo {

// `GeoreferenceModel`, or a function that caches its result.
using SurveyAdjuster = std::function<GeoreferenceSummary(const Survey&, SparseModel&)>;

// Adjusts `model` to the survey inputs, and updates its `uncertainty`. Detects the targets of the
// points that have no marks.
Georeference GeoreferenceEstimatedPoses(const InputSet& inputs, const ReconstructOptions& options,
                                        const GravityEstimate& gravity,
                                        const SurveyAdjuster& adjust_model,
                                        const TargetTaskRunner& run_target_tasks,
                                        Progress& progress, SparseModel& model,
                                        ModelUncertainty& uncertainty);

// Returns the offset and CRS to record in point cloud and mesh files.
inline Placement GetPlacement(const OutputFrame& frame) {
  return {frame.file_offset, frame.crs_code};
}

inline GlbAxes GetGlbAxes(const OutputFrame& frame) {
  GlbAxes axes{.up_axis = frame.up_axis};
  if (frame.map_frame) axes.meters_per_unit = frame.map_frame->meters_per_unit;
  return axes;
}

}  // namespace relievo

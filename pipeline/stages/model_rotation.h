#pragma once

#include <Eigen/Geometry>

#include "relievo/geo/georeference.h"
#include "relievo/pipeline/reconstruct.h"

// The options that rotate the final model. They follow the survey adjustment, so that they do not
// change the relative poses, and the depth maps stay valid.
namespace relievo {

// Returns whether `--rotate` has an angle other than 0.
bool IsRotationRequested(const GeoreferenceOptions& options);

// Returns the rotation of `--rotate`, which is the identity if that is unset.
Eigen::Quaterniond GetRequestedRotation(const GeoreferenceOptions& options);

// Applies `--up` and then `--rotate`. Throws if the latter would rotate a georeferenced model.
void ApplyRotationOptions(const ReconstructOptions& options, Progress& progress, SparseModel& model,
                          Georeference& georeference);

}  // namespace relievo

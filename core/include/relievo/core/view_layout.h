#pragma once

#include <vector>

#include "relievo/core/field_of_view.h"
#include "relievo/core/view.h"

// Divides a field of view that is too wide for one pinhole camera among several. The cameras have
// about the resolution of the original image.
namespace relievo {

// A pinhole camera at the projection center of the original camera.
struct RotatedPinhole {
  PinholeCamera camera;
  Eigen::Quaterniond view_from_cam = Eigen::Quaterniond::Identity();
};

// Returns whether `camera` is so wide that `ComputeUndistortedCamera` would discard a significant
// part of its image.
bool IsWideCamera(const Camera& camera);

// Returns a few overlapping cameras that cover all of `field_of_view`, and extend beyond it.
std::vector<RotatedPinhole> PlanCoveringViews(const FieldOfView& field_of_view);

// Returns cameras inside `field_of_view` that cover all but slivers at its border, for programs
// that ignore masks. Their principal points are at the image centers.
std::vector<RotatedPinhole> PlanInscribedViews(const FieldOfView& field_of_view);

}  // namespace relievo

#pragma once

#include <set>
#include <string>

#include "relievo/core/sparse_model.h"

// A mirrored image has no valid rigid pose, so it is flipped horizontally for processing.
// In model files its camera has a negative fx, so that coordinates refer to the stored raster.
namespace relievo {

// Converts cameras with a negative fx, and their keypoints, to the coordinates of the flipped
// images. Returns the names of the affected images.
std::set<std::string> DecodeMirroredCameras(SparseModel& model);

// Inverts `DecodeMirroredCameras`. A camera shared by mirrored and unmirrored images is duplicated.
SparseModel EncodeMirroredCameras(SparseModel model,
                                  const std::set<std::string>& mirrored_image_names);

}  // namespace relievo

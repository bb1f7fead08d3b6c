#pragma once

#include <optional>
#include <string>
#include <vector>

#include "relievo/core/camera.h"
#include "relievo/core/pose.h"

namespace relievo {

// One camera of COLMAP's rig configuration.
struct RigCameraConfig {
  // Images whose names are equal after their cameras' prefixes form a frame.
  std::string image_prefix;
  std::optional<Pose> cam_from_rig;  // The identity for the reference camera; unset if unknown.
  std::optional<Camera> camera;      // Its width and height are 0: they are those of the images.
};

struct RigConfig {
  std::vector<RigCameraConfig> cameras;  // The reference camera is the first.
};

}  // namespace relievo

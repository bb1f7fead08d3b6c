#pragma once

#include <optional>
#include <span>
#include <vector>

#include "relievo/core/camera.h"
#include "relievo/core/image.h"
#include "relievo/core/pose.h"
#include "relievo/core/rolling_shutter.h"
#include "relievo/core/surface.h"

namespace relievo {

// Projects `points` into `bands` and samples them bilinearly. `camera` is rescaled to the
// resolution of `bands`. The value of band b at point i is at index b * points.size() + i.
std::vector<float> SampleBandsAtPoints(std::span<const GrayImage> bands, const Camera& camera,
                                       const Pose& cam_from_cloud,
                                       std::span<const CloudPoint> points,
                                       const std::optional<ShutterMotion>& shutter_motion);

}  // namespace relievo

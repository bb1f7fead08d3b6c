#pragma once

#include <Eigen/Geometry>
#include <optional>

#include "fusion/mesh/orbit_samples.h"

namespace relievo {

struct SupportPlane {
  // Faces the cameras, and is offset toward them so that its own samples have negative distances.
  Eigen::Hyperplane<double, 3> plane;
  // True if it extends beyond the images, as a ground does; false for a turntable or a pedestal.
  bool is_truncated;
};

// Finds the largest plane that lies below the cameras and the central samples. A plane that the
// images frame and that has the color of the subject is the subject's own base, not a support.
std::optional<SupportPlane> FindSupportPlane(const OrbitSamples& samples);

}  // namespace relievo

#pragma once

#include <Eigen/Core>
#include <cstddef>
#include <span>
#include <vector>

#include "fusion/mesh/camera_orbit.h"
#include "relievo/core/view_source.h"

namespace relievo {

// The surface point of one pixel.
struct OrbitSample {
  Eigen::Vector3d position;  // In world coordinates.
  Eigen::Vector3f normal;
  Eigen::Vector3f color;
  int view_index;   // Into `OrbitSamples::views`.
  bool is_central;  // It is near the focus, both in the image and in space.
  bool is_at_image_border;
};

// A sparse sample of the surfaces inside a camera orbit.
struct OrbitSamples {
  std::vector<View> views;
  std::vector<OrbitSample> points;  // By view, in raster order.
  // Typical values at the focus, in world units.
  double pixel_footprint = 0;
  double spacing = 0;  // Between adjacent samples of one view.
};

// The number of samples along the geometric mean of an image's width and height.
inline constexpr int kOrbitSampleGridSize = 72;
// The radius of the central samples around the focus, in grid steps.
inline constexpr int kCentralSampleRadius = 8;

// Samples the depth maps of `view_indices` on a regular grid.
OrbitSamples SampleOrbitInterior(const ViewSource& source, std::span<const int> view_indices,
                                 const CameraOrbit& orbit, size_t memory_budget_bytes);

}  // namespace relievo

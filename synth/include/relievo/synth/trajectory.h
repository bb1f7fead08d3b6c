#pragma once

#include <cstdint>

#include "relievo/core/sparse_model.h"
#include "relievo/synth/scene.h"

namespace relievo {

struct FlightMotion {
  double speed_m_per_s = 0;   // Along the strip; 0 if the drone hovers for each image.
  double readout_time_s = 0;  // If positive, each image has a `shutter_motion`.
  double angular_rate_stddev_deg_per_s = 0.5;  // About each axis; what a gimbal leaves.
  bool is_heading_constant = false;  // Otherwise the camera turns by 180 degrees with each strip.
};

struct TrajectoryOptions {
  uint32_t seed = 0;
  int image_count = 7;
  int width = 800;
  int height = 600;
  double radial_distortion = -0.06;  // The coefficient k1; 0 selects the PINHOLE model.
  double angular_step_deg = 8;       // Angle between consecutive cameras on the arc.
  double arc_height_scale = 1;       // Scales the heights on the arc; 1 gives 2.8 to 3.5 m.
  int images_per_strip = 0;          // If positive, selects a nadir flight instead of the arc.
  double flight_scale = 1;           // Scales the flight pattern; 1 gives an altitude of 5 m.
  FlightMotion flight_motion;
};

// Returns the ground-truth cameras and poses of an arc in front of the courtyard, or of a nadir
// flight in parallel strips. The model has no points.
SparseModel GenerateTrajectory(const TrajectoryOptions& options);

// Renders image `image_id` of `model` with its `shutter_motion`. `image_id` seeds gain and noise.
Rendering RenderImage(const SyntheticScene& scene, const SparseModel& model, uint32_t image_id);

}  // namespace relievo

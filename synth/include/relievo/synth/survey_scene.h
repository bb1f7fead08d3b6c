#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <map>
#include <string>

#include "relievo/core/sparse_model.h"
#include "relievo/synth/scene.h"
#include "relievo/synth/trajectory.h"

namespace relievo {

// A simulated drone survey of a `Town`, whose origin is on the central meridian of UTM zone 33N.
struct SurveySceneOptions {
  uint32_t seed = 0;
  int strip_count = 4;
  int images_per_strip = 7;
  int width = 800;
  double gnss_stddev_m = 1;  // Scales both the per-image noise and the bias. 0 disables GNSS tags.
  bool has_gimbal_tags = true;
  double origin_northing_m = 5'000'000;
  double origin_height_m = 200;
  FlightMotion flight_motion;
  SceneAdditions additions;

  SceneOptions GetSceneOptions() const;
  TrajectoryOptions GetTrajectoryOptions() const;
  // Converts `point` from scene coordinates. Accurate to 1 mm within 100 m of the origin.
  Eigen::Vector3d ToUtm(const Eigen::Vector3d& point) const;
};

// The metadata that a drone records with one image, including measurement noise.
struct SimulatedImageTags {
  double timestamp_s = 0;
  Eigen::Vector3d position_utm;
  std::string gimbal_xmp;  // A DJI XMP packet; empty unless `has_gimbal_tags` is set.
};

// Returns the tags of each image of `model`, by image ID. The timestamps follow from the speed
// of the flight, or are 2 s apart if the drone hovers.
std::map<uint32_t, SimulatedImageTags> SimulateImageTags(const SurveySceneOptions& options,
                                                         const SparseModel& model);

// Returns the contents of an OpenDroneMap gcp_list.txt with noisy observations of five GCPs and
// four checkpoints in the images of `model`.
std::string SimulateGcpFile(const SurveySceneOptions& options, const SparseModel& model);

}  // namespace relievo

#pragma once

#include <ceres/problem.h>

#include <span>

#include "sfm/mapping/pose_parameters.h"
#include "sfm/mapping/reconstruction.h"

namespace relievo {

// The pose blocks of bundle adjustment.
struct RigParameters {
  std::span<PoseParameters> images;
  std::span<PoseParameters> sensors;  // One per element of `Reconstruction::sensors_from_rig`.
  std::span<PoseParameters> frames;   // One per element of `GroupImagesByFrame`.
  double* rig_scale;
};

// Initializes the sensors and frames of `parameters`, and ties the images in `problem` to them with
// residuals that are much stiffer than the observations. Each image thus keeps a pose block of its
// own. `tracks` give the scale of the scene.
void AddRigResiduals(const Reconstruction& reconstruction, std::span<const Track> tracks,
                     const RigParameters& parameters, ceres::Problem& problem);

}  // namespace relievo

#pragma once

#include <optional>
#include <vector>

#include "sfm/mapping/relative_pose.h"

namespace relievo {

// Returns nullopt unless the image is in a rig and the pose of its sensor is known.
std::optional<Pose> GetSensorFromRig(const Reconstruction& reconstruction, int image_index);

// Returns the indices of the images that have a `GetSensorFromRig`, grouped by frame.
std::vector<std::vector<int>> GroupImagesByFrame(const Reconstruction& reconstruction);

// Returns rig_from_world for the images `frame`, or nullopt if none of them is registered.
std::optional<Pose> EstimateRigPose(const Reconstruction& reconstruction,
                                    std::span<const int> frame);

// Returns edges without matches that connect the selected images of each frame.
std::vector<RelativePoseEdge> CreateRigEdges(const Reconstruction& reconstruction,
                                             const std::vector<bool>& is_selected);

// Estimates the unknown sensor poses from the registered images. Returns whether there is a new
// one.
bool EstimateSensorPoses(Reconstruction& reconstruction);

// Returns whether two registered images of one frame have a configured baseline, so that
// `rig_scale` is valid.
bool HasMetricBaseline(const Reconstruction& reconstruction);

// Scales the configured sensor poses to the registered images.
void FitRigScale(Reconstruction& reconstruction);

// Multiplies the sensors' translations by `factor`.
void ScaleRigs(double factor, Reconstruction& reconstruction);

// Gives all selected images of each frame that has a registered image the poses that the rig
// implies.
void ApplyRigPoses(const std::vector<bool>& is_selected, Reconstruction& reconstruction);

}  // namespace relievo

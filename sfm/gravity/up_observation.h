#pragma once

#include <vector>

#include "relievo/sfm/gravity.h"

// The common form of all evidence about the up direction. Vectors are unit vectors in the model
// frame.
namespace relievo {

enum class UpRelation { kEqual, kPerpendicular };

// The hypothesis that the up direction has `relation` to `axis`.
struct UpConstraint {
  UpRelation relation;
  Eigen::Vector3d axis;
  double stddev_rad;
  // The log odds in favor of a direction that satisfies it. They are bounded rather than derived
  // from `stddev_rad`, since a precisely measured plane is no more likely to be level.
  double log_odds;
};

// One measurement and its mutually exclusive interpretations, such as ground, wall or ceiling.
struct UpObservation {
  GravityCue cue;
  std::vector<UpConstraint> alternatives;
  double weight = 1;  // Scales the information; below 1 for correlated observations.
};

// The axes of a camera whose image is displayed upright.
struct UprightCameraAxes {
  Eigen::Vector3d up;
  Eigen::Vector3d forward;
};

struct UpEvidence {
  std::vector<UpObservation> observations;
  std::vector<UprightCameraAxes> cameras;  // A sample, for the prior on their roll and pitch.
  bool has_rig = false;                    // Some frames have several images.
  Eigen::Vector3d mean_brightness_trend = Eigen::Vector3d::Zero();  // Shorter than 1.
};

// Each adds the observations of its cues to `evidence`.
void AddCameraEvidence(const SparseModel& model, const GravityCuesByImageId& cues,
                       UpEvidence& evidence);
void AddVanishingDirectionEvidence(const SparseModel& model, const GravityCuesByImageId& cues,
                                   UpEvidence& evidence);
void AddPlaneEvidence(const SparseModel& model, UpEvidence& evidence);

}  // namespace relievo

#pragma once

#include <span>

#include "relievo/sfm/sim3.h"
#include "sfm/priors/altitude_model.h"
#include "sfm/priors/vertical_prior.h"

namespace relievo {

// The measured positions. Either kind may be absent.
struct VerticalMeasurements {
  std::span<const PointCorrespondence> gnss;
  const AltitudeModel* altitudes = nullptr;
  std::span<const PointCorrespondence> gcps;
  double gcp_height_stddev_m = 0;
  // The estimate without `gcps`. If set, they overrule `gnss` however precise it claims to be.
  std::optional<Eigen::Vector3d> gnss_only_up;
};

struct VerticalEstimate {
  Eigen::Vector3d up_in_model;
  double error_bound_rad;  // Not exceeded with a probability of 90%.
};

// Evaluates the posterior distribution of the up direction on a grid over the sphere. It has
// several modes where the evidence conflicts, which no linearization would show.
VerticalEstimate EstimateVertical(const VerticalPrior& prior,
                                  const VerticalMeasurements& measurements);

}  // namespace relievo

#pragma once

#include <ceres/cost_function.h>

#include "sfm/mapping/pose_parameters.h"
#include "sfm/mapping/reconstruction.h"

namespace relievo {

// The reprojection error of one observation, in pixels. The parameter blocks are the pose, the
// calibration, the point and, if `has_variation`, the image's variation.
class ReprojectionCost final : public ceres::CostFunction {
 public:
  // `pose` and `reconstruction` must outlive this object.
  ReprojectionCost(const PoseParameters& pose, const Reconstruction& reconstruction,
                   Observation observation, bool has_variation);

  bool Evaluate(const double* const* blocks, double* residuals, double** jacobians) const override;

 private:
  const PoseParameters& pose_;
  const ViewGraphImage& image_;
  const FeatureKeypoint& keypoint_;
  const Eigen::Vector3d& velocity_;
  Projection projection_;
  bool has_variation_;
};

}  // namespace relievo

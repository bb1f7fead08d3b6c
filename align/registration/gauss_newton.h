#pragma once

#include <Eigen/Core>

#include "align/registration/descriptor_network.h"

namespace relievo {

// Parameterizes a homography near the identity: the first eight entries of H - I in row-major
// order, in coordinates normalized to about unit magnitude.
using HomographyDelta = Eigen::Matrix<double, 8, 1>;

// Returns the homography of `delta` in pixel coordinates.
Eigen::Matrix3d DeltaToHomography(const HomographyDelta& delta,
                                  const Eigen::Matrix3d& pixel_from_normalized);

// Returns the Jacobian of the transformed `point` with respect to `HomographyDelta`, at zero.
Eigen::Matrix<double, 2, 8> ComputeHomographyJacobian(const Eigen::Vector2d& point);

// The Gauss-Newton approximation, at the identity, of the summed descriptor distance between two
// images as a function of the homography with which `moving` is sampled.
class LinearizedAlignmentLoss {
 public:
  LinearizedAlignmentLoss(const DescriptorMap& fixed, const DescriptorMap& moving);

  // Returns moving_from_fixed, in pixel coordinates, for `delta`.
  Eigen::Matrix3d ToHomography(const HomographyDelta& delta) const;
  // Returns the Gauss-Newton update, limited to a displacement of about 2 px.
  Eigen::Matrix3d ComputeUpdate() const;

  double loss = 0;
  HomographyDelta gradient = HomographyDelta::Zero();

 private:
  Eigen::Matrix3d pixel_from_normalized_;
  Eigen::Matrix<double, 8, 8> hessian_ = Eigen::Matrix<double, 8, 8>::Zero();
};

}  // namespace relievo

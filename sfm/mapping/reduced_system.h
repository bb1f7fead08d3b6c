#pragma once

#include <Eigen/SparseCore>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "sfm/mapping/reconstruction.h"

namespace ceres {
class Problem;
}

namespace relievo {

struct ConstantParameters {
  double* block;
  std::vector<int> indices;
};

// The Gauss-Newton normal equations after elimination of the points: the Schur complement. It is
// damped just enough to be positive definite despite the gauge freedom.
struct ReducedSystem {
  Eigen::SparseMatrix<double> hessian;
  Eigen::VectorXd gradient;
  // 0 for a constant parameter, which is decoupled from the others; otherwise 1.
  Eigen::VectorXd free_mask;
  std::map<const double*, int> columns;  // Of the first parameter of each block.
};

// Linearizes `problem`, which has no manifolds, and eliminates the points in `tracks`. Returns
// nullopt if it cannot be evaluated.
std::optional<ReducedSystem> ComputeReducedSystem(std::span<const Track> tracks,
                                                  std::span<const ConstantParameters> constants,
                                                  ceres::Problem& problem);

}  // namespace relievo

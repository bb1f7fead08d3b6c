#pragma once

#include <ceres/autodiff_cost_function.h>
#include <ceres/problem.h>
#include <ceres/solver.h>

#include <Eigen/Core>
#include <cstddef>
#include <ranges>
#include <span>
#include <vector>

#include "sfm/mapping/reconstruction.h"

namespace relievo {

template <int kRowCount, int kColumnCount>
using JacobianMap = Eigen::Map<Eigen::Matrix<double, kRowCount, kColumnCount, Eigen::RowMajor>>;

// `functor(blocks..., residuals)` computes residuals in units of their standard deviations.
template <int kResidualCount, int... kBlockSizes, typename Functor, typename... Blocks>
void AddAutoDiffResidual(ceres::Problem& problem, ceres::LossFunction* loss, const Functor& functor,
                         Blocks*... blocks) {
  problem.AddResidualBlock(new ceres::AutoDiffCostFunction<Functor, kResidualCount, kBlockSizes...>(
                               new Functor(functor)),
                           loss, blocks...);
}

struct SchurSolverOptions {
  int registered_image_count;  // Selects the dense or the sparse linear solver.
  int max_iteration_count;
  // A tighter tolerance and less damping, so that weakly constrained deformations converge.
  bool is_high_precision = false;
};

// Returns options for a problem that owns its cost functions but not its loss functions.
ceres::Problem::Options MakeSchurProblemOptions();

// Returns the parameter blocks of `problem` in the order of their first use, which is reproducible.
std::vector<double*> ListParameterBlocks(const ceres::Problem& problem);

// Returns whether `block` is a member of an element of `array`.
inline bool ContainsBlock(std::ranges::contiguous_range auto&& array, const void* block) {
  return block >= array.data() && block < array.data() + array.size();
}

// Solves `problem`, eliminating the points in `tracks` first. `camera_storage` is the array that
// contains all camera parameter blocks. This is the only caller of ceres::Solve. Callers must check
// `IsSolutionUsable()` on the result; if it is false, all parameters are unchanged.
[[nodiscard]] ceres::Solver::Summary SolveSchurProblem(const SchurSolverOptions& options,
                                                       std::span<const Track> tracks,
                                                       std::span<const std::byte> camera_storage,
                                                       ceres::Problem& problem);

}  // namespace relievo

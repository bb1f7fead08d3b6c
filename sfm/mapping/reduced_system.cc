#include "sfm/mapping/reduced_system.h"

#include <ceres/crs_matrix.h>

#include <Eigen/LU>
#include <algorithm>

#include "sfm/mapping/schur_problem.h"

namespace relievo {
namespace {

// Inverts a matrix of 3 x 3 diagonal blocks.
Eigen::SparseMatrix<double> InvertPointBlocks(const Eigen::SparseMatrix<double>& matrix) {
  constexpr double kRelativeDamping = 1e-12;  // For a point without parallax.
  std::vector<Eigen::Triplet<double>> entries;
  for (int start = 0; start < matrix.rows(); start += 3) {
    Eigen::Matrix3d block = matrix.block(start, start, 3, 3);
    block.diagonal().array() += kRelativeDamping * block.trace();
    const Eigen::Matrix3d inverse = block.inverse();
    for (int i = 0; i < 9; ++i) entries.emplace_back(start + i % 3, start + i / 3, inverse(i));
  }
  Eigen::SparseMatrix<double> inverse(matrix.rows(), matrix.cols());
  inverse.setFromTriplets(entries.begin(), entries.end());
  return inverse;
}

}  // namespace

std::optional<ReducedSystem> ComputeReducedSystem(std::span<const Track> tracks,
                                                  std::span<const ConstantParameters> constants,
                                                  ceres::Problem& problem) {
  using SparseMatrix = Eigen::SparseMatrix<double>;
  ceres::Problem::EvaluateOptions options;
  options.parameter_blocks = ListParameterBlocks(problem);
  const auto point_blocks = std::ranges::stable_partition(
      options.parameter_blocks, [&](const double* block) { return !ContainsBlock(tracks, block); });
  ReducedSystem system;
  int column_count = 0;
  for (double* block :
       std::ranges::subrange(options.parameter_blocks.begin(), point_blocks.begin())) {
    system.columns[block] = column_count;
    column_count += problem.ParameterBlockSize(block);
  }
  system.free_mask.setOnes(column_count);
  for (const auto& [block, indices] : constants) {
    for (const int index : indices) system.free_mask[system.columns.at(block) + index] = 0;
  }

  std::vector<double> residuals;
  ceres::CRSMatrix rows;
  if (point_blocks.empty() || !problem.Evaluate(options, nullptr, &residuals, nullptr, &rows))
    return std::nullopt;
  SparseMatrix jacobian = Eigen::Map<Eigen::SparseMatrix<double, Eigen::RowMajor>>(
      rows.num_rows, rows.num_cols, std::ssize(rows.values), rows.rows.data(), rows.cols.data(),
      rows.values.data());
  jacobian.prune([&](Eigen::Index, Eigen::Index column, double value) {
    return value != 0 && (column >= column_count || system.free_mask[column] != 0);
  });
  const SparseMatrix camera_jacobian = jacobian.leftCols(column_count),
                     point_jacobian = jacobian.rightCols(rows.num_cols - column_count);
  const SparseMatrix camera_transpose = camera_jacobian.transpose();
  const SparseMatrix coupling = camera_transpose * point_jacobian;
  const SparseMatrix elimination =
      coupling * InvertPointBlocks(SparseMatrix(point_jacobian.transpose()) * point_jacobian);
  const auto residual_vector = Eigen::VectorXd::Map(residuals.data(), rows.num_rows);
  system.gradient = camera_transpose * residual_vector -
                    elimination * (point_jacobian.transpose() * residual_vector);

  constexpr double kRelativeDamping = 1e-11;
  const SparseMatrix camera_hessian = camera_transpose * camera_jacobian;
  const Eigen::ArrayXd diagonal = camera_hessian.diagonal();
  const Eigen::VectorXd damping = (diagonal > 0).select(kRelativeDamping * diagonal, 1);
  system.hessian = camera_hessian - elimination * SparseMatrix(coupling.transpose()) +
                   SparseMatrix(damping.asDiagonal());
  return system;
}

}  // namespace relievo

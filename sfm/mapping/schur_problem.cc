#include "sfm/mapping/schur_problem.h"

#include <memory>
#include <unordered_set>
#include <vector>

#include "relievo/core/cancellation.h"

namespace relievo {
namespace {

struct SolverCancellation final : ceres::IterationCallback {
  ceres::CallbackReturnType operator()(const ceres::IterationSummary& /*summary*/) override {
    return GetCurrentStopToken().stop_requested() ? ceres::SOLVER_ABORT : ceres::SOLVER_CONTINUE;
  }
};

}  // namespace
namespace {

// Ceres orders the blocks of a group by address, which is reproducible only within one array. The
// points and the cameras are therefore one group each, and every other block is its own group.
std::shared_ptr<ceres::ParameterBlockOrdering> CreateEliminationOrdering(
    std::span<const Track> tracks, std::span<const std::byte> camera_storage,
    const ceres::Problem& problem) {
  auto ordering = std::make_shared<ceres::ParameterBlockOrdering>();
  int last_group = 1;
  for (double* block : ListParameterBlocks(problem)) {
    ordering->AddElementToGroup(block, ContainsBlock(tracks, block)           ? 0
                                       : ContainsBlock(camera_storage, block) ? 1
                                                                              : ++last_group);
  }
  return ordering;
}

}  // namespace

std::vector<double*> ListParameterBlocks(const ceres::Problem& problem) {
  std::vector<ceres::ResidualBlockId> residual_blocks;
  problem.GetResidualBlocks(&residual_blocks);
  std::vector<double*> blocks, blocks_of_residual;
  std::unordered_set<double*> visited_blocks;
  for (const ceres::ResidualBlockId residual_block : residual_blocks) {
    problem.GetParameterBlocksForResidualBlock(residual_block, &blocks_of_residual);
    for (double* block : blocks_of_residual) {
      if (visited_blocks.insert(block).second) blocks.push_back(block);
    }
  }
  return blocks;
}

ceres::Problem::Options MakeSchurProblemOptions() {
  ceres::Problem::Options options;
  options.loss_function_ownership = ceres::DO_NOT_TAKE_OWNERSHIP;
  options.disable_all_safety_checks = true;
  return options;
}

ceres::Solver::Summary SolveSchurProblem(const SchurSolverOptions& options,
                                         std::span<const Track> tracks,
                                         std::span<const std::byte> camera_storage,
                                         ceres::Problem& problem) {
  constexpr int kMaxDenseImageCount = 100;
  ceres::Solver::Options ceres_options;
  ceres_options.linear_solver_type = options.registered_image_count <= kMaxDenseImageCount
                                         ? ceres::DENSE_SCHUR
                                         : ceres::SPARSE_SCHUR;
  ceres_options.linear_solver_ordering = CreateEliminationOrdering(tracks, camera_storage, problem);
  ceres_options.max_num_iterations = options.max_iteration_count;
  ceres_options.function_tolerance = options.is_high_precision ? 1e-5 : 1e-3;
  ceres_options.initial_trust_region_radius = options.is_high_precision ? 1e10 : 1e6;
  // With several threads, the order of Ceres's sums, and so the result, varies from run to run.
  ceres_options.num_threads = 1;
  ceres_options.logging_type = ceres::SILENT;
  SolverCancellation cancellation;
  ceres_options.callbacks = {&cancellation};
  ceres::Solver::Summary summary;
  ceres::Solve(ceres_options, &problem, &summary);
  ThrowIfCancelled();
  return summary;
}

}  // namespace relievo

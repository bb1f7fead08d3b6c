#include <Eigen/SparseCholesky>
#include <algorithm>
#include <array>
#include <map>
#include <utility>
#include <vector>

#include "relievo/core/statistics.h"
#include "relievo/fusion/view_selection.h"

namespace relievo {
namespace {

// Maps a pair of view indices (a < b) to samples of log(color in b / color in a), per channel.
using PairwiseLogRatios = std::map<std::pair<int, int>, std::array<std::vector<float>, 3>>;

bool IsWellExposed(Color color) {
  return std::min({color.r, color.g, color.b}) > 10 && std::max({color.r, color.g, color.b}) < 248;
}

PairwiseLogRatios SampleLogColorRatios(const ViewSelectionGraph& graph, int view_count) {
  constexpr size_t kSampleCountPerView = 1500;
  PairwiseLogRatios log_ratios;
  const size_t stride = 1 + graph.candidates.size() / (kSampleCountPerView * view_count);
  for (size_t node = 0; node < graph.candidates.size(); node += stride) {
    for (const ViewCandidate& a : graph.candidates[node]) {
      for (const ViewCandidate& b : graph.candidates[node]) {
        if (a.view_index >= b.view_index || !IsWellExposed(a.color) || !IsWellExposed(b.color))
          continue;
        const ColorVector log_ratio =
            ((ToColorVector(b.color) + 0.5F) / (ToColorVector(a.color) + 0.5F)).log();
        auto& samples = log_ratios[{a.view_index, b.view_index}];
        for (int channel = 0; channel < 3; ++channel)
          samples[channel].push_back(log_ratio[channel]);
      }
    }
  }
  return log_ratios;
}

// Subtracts from `log_gains` their linear trend in the camera centers. A brightness gradient common
// to all images would otherwise accumulate across a survey.
void RemoveSpatialTrend(std::span<const View> views, Eigen::MatrixX3d& log_gains) {
  // With fewer views, true exposure differences can form a trend by chance.
  constexpr size_t kMinViewCount = 12;
  if (views.size() < kMinViewCount) return;
  Eigen::MatrixX3d centers(views.size(), 3);
  for (int view_index = 0; view_index < centers.rows(); ++view_index)
    centers.row(view_index) = views[view_index].cam_from_world.Center();
  centers.rowwise() -= centers.colwise().mean();
  const Eigen::Matrix3d scatter_matrix = centers.transpose() * centers;
  log_gains -=
      centers *
      ((scatter_matrix + (0.003 * scatter_matrix.trace() + 1e-30) * Eigen::Matrix3d::Identity())
           .inverse() *
       (centers.transpose() * log_gains));
}

}  // namespace

std::vector<ColorVector> EstimateExposureGains(const ViewSelectionGraph& graph,
                                               std::span<const View> views) {
  constexpr double kUnitGainPriorWeight = 0.02;
  constexpr size_t kMinSampleCount = 8;
  const auto view_count = static_cast<int>(views.size());
  std::vector<Eigen::Triplet<double>> triplets;
  triplets.reserve(view_count);
  Eigen::MatrixX3d right_hand_side = Eigen::MatrixX3d::Zero(view_count, 3);
  for (int view_index = 0; view_index < view_count; ++view_index)
    triplets.emplace_back(view_index, view_index, 1e-3);
  for (const auto& [view_pair, samples] : SampleLogColorRatios(graph, view_count)) {
    if (samples[0].size() < kMinSampleCount) continue;
    const auto weight = static_cast<double>(samples[0].size());
    const Eigen::RowVector3d log_ratio(ComputeMedian(samples[0]), ComputeMedian(samples[1]),
                                       ComputeMedian(samples[2]));
    for (const int view_index : {view_pair.first, view_pair.second}) {
      triplets.emplace_back(view_index, view_index, weight * (1 + kUnitGainPriorWeight));
      triplets.emplace_back(view_index, view_pair.first + view_pair.second - view_index, -weight);
      right_hand_side.row(view_index) +=
          (view_index == view_pair.first ? weight : -weight) * log_ratio;
    }
  }
  Eigen::SparseMatrix<double> normal_matrix(view_count, view_count);
  normal_matrix.setFromTriplets(triplets.begin(), triplets.end());
  Eigen::MatrixX3d log_gains = Eigen::SimplicialLDLT(normal_matrix).solve(right_hand_side);
  RemoveSpatialTrend(views, log_gains);
  std::vector<ColorVector> gains(view_count, ColorVector::Ones());
  for (int view_index = 0; view_index < view_count; ++view_index)
    gains[view_index].head<3>() = log_gains.row(view_index).array().exp().cast<float>();
  return gains;
}

}  // namespace relievo

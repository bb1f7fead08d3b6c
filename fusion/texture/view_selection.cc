#include "relievo/fusion/view_selection.h"

#include <cmath>
#include <cstdint>
#include <utility>

#include "relievo/core/parallel.h"
#include "relievo/core/union_find.h"

namespace relievo {
namespace {

// The costs of a node's candidates, indexed by rank. The last element is the cost of any view that
// is not a candidate.
using CandidateCosts = Eigen::Array<float, ViewCandidateList::kCapacity + 1, 1>;
constexpr float kMissingViewCost = 3;

// Returns the candidate costs of each node after diffusion over `graph`. The diffusion also moves
// seams away from occlusion boundaries.
std::vector<CandidateCosts> ComputeSmoothedCosts(const ViewSelectionGraph& graph) {
  constexpr int kIterationCount = 6;
  constexpr int kMaxRankCount = ViewCandidateList::kCapacity;
  const size_t node_count = graph.candidates.size();
  std::vector<CandidateCosts> costs(node_count, CandidateCosts::Constant(kMissingViewCost));
  std::vector<CandidateCosts> next_costs = costs;
  // Element [node][slot][rank] is the rank of the same view at the neighbor in that slot.
  std::vector<std::array<std::array<uint8_t, kMaxRankCount>, 4>> neighbor_ranks(node_count);
  ParallelForBatched(node_count, [&](size_t node) {
    const ViewCandidateList& candidates = graph.candidates[node];
    for (auto& ranks : neighbor_ranks[node]) ranks.fill(kMaxRankCount);
    for (int rank = 0, candidate_count = candidates.size(); rank < candidate_count; ++rank) {
      costs[node][rank] = std::min(std::log(candidates[0].quality / candidates[rank].quality),
                                   kMissingViewCost - 0.5F);
      for (int slot = 0; slot < 4; ++slot) {
        if (graph.neighbors[node][slot] < 0) continue;
        const ViewCandidateList& neighbor_candidates =
            graph.candidates[graph.neighbors[node][slot]];
        if (const ViewCandidate* match = neighbor_candidates.Find(candidates[rank].view_index))
          neighbor_ranks[node][slot][rank] =
              static_cast<uint8_t>(match - neighbor_candidates.begin());
      }
    }
  });
  for (int iteration = 0; iteration < kIterationCount; ++iteration) {
    ParallelForBatched(node_count, [&](size_t node) {
      CandidateCosts cost_sum = 0.5F * costs[node];
      float weight_sum = 0.5F;
      for (int slot = 0; slot < 4; ++slot) {
        const int neighbor = graph.neighbors[node][slot];
        if (neighbor < 0) continue;
        for (int rank = 0; rank < kMaxRankCount; ++rank)
          cost_sum[rank] += costs[neighbor][neighbor_ranks[node][slot][rank]];
        ++weight_sum;
      }
      next_costs[node].head<kMaxRankCount>() = cost_sum.head<kMaxRankCount>() / weight_sum;
    });
    costs.swap(next_costs);
  }
  return costs;
}

// Grows the large regions of `selected_views` into the small ones, at the nodes where the view of
// the large region has sufficient quality.
void MergeSmallRegions(const ViewSelectionGraph& graph, std::vector<int>& selected_views) {
  constexpr uint32_t kMinRegionNodeCount = 200;
  constexpr float kMinQualityRatio = 0.1F;
  UnionFind regions(selected_views.size());
  for (size_t node = 0; node < selected_views.size(); ++node) {
    for (const int neighbor : graph.neighbors[node]) {
      if (neighbor >= 0 && selected_views[neighbor] == selected_views[node])
        regions.Union(node, neighbor);
    }
  }
  std::vector<uint32_t> region_sizes(selected_views.size());
  for (size_t node = 0; node < selected_views.size(); ++node) ++region_sizes[regions.Find(node)];
  std::vector<uint8_t> is_final(selected_views.size());
  std::vector<int> queue;
  for (int node = 0; node < std::ssize(selected_views); ++node) {
    is_final[node] =
        selected_views[node] < 0 || region_sizes[regions.Find(node)] >= kMinRegionNodeCount ? 1 : 0;
    if (is_final[node] != 0 && selected_views[node] >= 0) queue.push_back(node);
  }
  for (size_t i = 0; i < queue.size(); ++i) {
    for (const int neighbor : graph.neighbors[queue[i]]) {
      if (neighbor < 0 || is_final[neighbor] != 0) continue;
      const ViewCandidate* candidate = graph.candidates[neighbor].Find(selected_views[queue[i]]);
      if (candidate == nullptr ||
          candidate->quality < kMinQualityRatio * graph.candidates[neighbor][0].quality)
        continue;
      selected_views[neighbor] = candidate->view_index;
      is_final[neighbor] = 1;
      queue.push_back(neighbor);
    }
  }
}

}  // namespace

void ViewCandidateList::Insert(const ViewCandidate& candidate) {
  if (!AcceptsQuality(candidate.quality)) return;
  candidates_.back() = candidate;
  for (int rank = kCapacity - 1;
       rank > 0 && candidates_[rank].quality > candidates_[rank - 1].quality; --rank)
    std::swap(candidates_[rank], candidates_[rank - 1]);
}

void ViewCandidateList::Erase(int rank) {
  std::shift_left(candidates_.begin() + rank, candidates_.end(), 1);
  candidates_.back() = {};
}

const ViewCandidate* ViewCandidateList::Find(int view_index) const {
  const auto* match = std::ranges::find(candidates_, view_index, &ViewCandidate::view_index);
  return view_index < 0 || match == candidates_.end() ? nullptr : match;
}

float ComputeViewQuality(const PinholeCamera& camera, const Eigen::Vector3f& point_in_cam,
                         float cos_incidence) {
  if (!(point_in_cam.z() > 0 && cos_incidence > 0)) return 0;
  const Eigen::Array2d relative_position = camera.Project(point_in_cam.cast<double>()).array() /
                                           Eigen::Array2d(camera.width, camera.height);
  const double border_distance = relative_position.min(1 - relative_position).minCoeff();
  if (!(border_distance > 0)) return 0;
  const double pixel_density = camera.fx * camera.fy / point_in_cam.squaredNorm();
  return static_cast<float>(pixel_density * cos_incidence * cos_incidence *
                            std::min(1.0, 0.3 + 7 * border_distance));
}

void RejectPhotometricOutliers(std::span<const ColorVector> gains, ViewSelectionGraph& graph) {
  constexpr float kAbsoluteTolerance = 22, kRelativeTolerance = 0.12F;
  ParallelForBatched(graph.candidates.size(), [&](size_t node) {
    ViewCandidateList& candidates = graph.candidates[node];
    const int candidate_count = candidates.size();
    if (candidate_count < 3) return;
    std::array<ColorVector, ViewCandidateList::kCapacity> colors;
    for (int i = 0; i < candidate_count; ++i)
      colors[i] = ToColorVector(candidates[i].color) * gains[candidates[i].view_index];
    const auto compute_distance = [&](int a, int b) {
      return (colors[a] - colors[b]).abs().maxCoeff();
    };
    std::array<float, ViewCandidateList::kCapacity> distance_sums{};
    for (int i = 0; i < candidate_count; ++i) {
      for (int j = 0; j < candidate_count; ++j) distance_sums[i] += compute_distance(i, j);
    }
    const int medoid =
        static_cast<int>(std::min_element(&distance_sums[0], &distance_sums[0] + candidate_count) -
                         &distance_sums[0]);
    // The threshold scales with the median distance, so that no view is rejected where all differ,
    // e.g. at an edge or a specular highlight.
    std::array<float, ViewCandidateList::kCapacity> distances{};
    for (int i = 0; i < candidate_count; ++i) distances[i] = compute_distance(i, medoid);
    std::nth_element(&distances[0], &distances[candidate_count / 2],
                     &distances[0] + candidate_count);
    const float threshold =
        std::max(kAbsoluteTolerance + kRelativeTolerance * colors[medoid].maxCoeff(),
                 3 * distances[candidate_count / 2]);
    for (int i = candidate_count - 1; i >= 0; --i) {
      if (compute_distance(i, medoid) > threshold) candidates.Erase(i);
    }
  });
}

std::vector<int> SelectNodeViews(const ViewSelectionGraph& graph) {
  const std::vector<CandidateCosts> costs = ComputeSmoothedCosts(graph);
  std::vector<int> selected_views(costs.size(), -1);
  ParallelForBatched(selected_views.size(), [&](size_t node) {
    const ViewCandidateList& candidates = graph.candidates[node];
    const float* node_costs = costs[node].data();
    const auto best_rank =
        static_cast<int>(std::min_element(node_costs, node_costs + candidates.size()) - node_costs);
    selected_views[node] = candidates[best_rank].view_index;
  });
  MergeSmallRegions(graph, selected_views);
  return selected_views;
}

}  // namespace relievo

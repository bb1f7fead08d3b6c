#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "relievo/core/parallel.h"
#include "relievo/fusion/view_selection.h"

namespace relievo {
namespace {

// Returns the gain-corrected color in the view of `neighbor` minus that in the view of `node`,
// averaged over those of the two nodes that have both views as candidates.
ColorVector ComputeSeamDifference(const ViewSelectionGraph& graph,
                                  std::span<const int> selected_views,
                                  std::span<const ColorVector> gains, int node, int neighbor) {
  // A larger difference is due to image content, not exposure.
  constexpr float kMaxDifference = 40;
  ColorVector sum = ColorVector::Zero();
  float sample_count = 0;
  for (const int sample_node : {node, neighbor}) {
    const ViewCandidate* node_view = graph.candidates[sample_node].Find(selected_views[node]);
    const ViewCandidate* neighbor_view =
        graph.candidates[sample_node].Find(selected_views[neighbor]);
    if (node_view == nullptr || neighbor_view == nullptr) continue;
    sum += ToColorVector(neighbor_view->color) * gains[neighbor_view->view_index] -
           ToColorVector(node_view->color) * gains[node_view->view_index];
    ++sample_count;
  }
  return (sum / std::max(sample_count, 1.0F)).min(kMaxDifference).max(-kMaxDifference);
}

// Sets the `offsets` of the nodes without a view to the mean color of their neighbors, in
// breadth-first order from the nodes with a view.
void InpaintUnobservedNodes(const ViewSelectionGraph& graph, std::span<const int> selected_views,
                            std::span<const ColorVector> gains, std::vector<ColorVector>& offsets) {
  enum NodeState : uint8_t { kUnvisited, kQueued, kColored };
  std::vector<NodeState> states(selected_views.size());
  std::ranges::transform(selected_views, states.begin(),
                         [](int view_index) { return view_index < 0 ? kUnvisited : kColored; });
  std::vector<int> queue;
  const auto enqueue_node = [&](int node) {
    states[node] = kQueued;
    queue.push_back(node);
  };
  const auto has_color = [&](int node) { return node >= 0 && states[node] == kColored; };
  for (int node = 0; node < std::ssize(selected_views); ++node) {
    if (selected_views[node] >= 0) continue;
    offsets[node] = ColorVector::Constant(128);
    if (std::ranges::any_of(graph.neighbors[node], has_color)) enqueue_node(node);
  }
  for (size_t queue_head = 0; queue_head < queue.size();) {
    const int node = queue[queue_head++];
    ColorVector sum = ColorVector::Zero();
    for (const int neighbor : graph.neighbors[node]) {
      if (neighbor >= 0 && states[neighbor] == kUnvisited) enqueue_node(neighbor);
      if (!has_color(neighbor)) continue;
      sum += offsets[neighbor];
      if (const ViewCandidate* candidate =
              graph.candidates[neighbor].Find(selected_views[neighbor]))
        sum += ToColorVector(candidate->color) * gains[candidate->view_index];
    }
    offsets[node] =
        sum / static_cast<float>(std::ranges::count_if(graph.neighbors[node], has_color));
    states[node] = kColored;
  }
}

}  // namespace

std::vector<ColorVector> ComputeSeamLevelingOffsets(const ViewSelectionGraph& graph,
                                                    std::span<const int> selected_views,
                                                    std::span<const ColorVector> gains,
                                                    float decay_length_nodes) {
  // Solves a screened Poisson equation by Jacobi iteration with momentum, which has no global
  // reduction and is therefore deterministic for any thread count. The step size and the momentum
  // follow from the extreme eigenvalues of the system.
  const float screening_weight = 1 / (decay_length_nodes * decay_length_nodes);
  const float sqrt_min_eigenvalue = std::sqrt(screening_weight),
              sqrt_max_eigenvalue = std::sqrt(2.2F);
  const float step_size = 4 / ((sqrt_max_eigenvalue + sqrt_min_eigenvalue) *
                               (sqrt_max_eigenvalue + sqrt_min_eigenvalue));
  const float momentum = step_size / 4 * (sqrt_max_eigenvalue - sqrt_min_eigenvalue) *
                         (sqrt_max_eigenvalue - sqrt_min_eigenvalue);
  const auto iteration_count = static_cast<int>(3 * decay_length_nodes);
  const size_t node_count = selected_views.size();
  std::vector<ColorVector> seam_differences(node_count, ColorVector::Zero());
  std::vector<ColorVector> offsets = seam_differences, previous_offsets = seam_differences;
  // A missing neighbor is replaced by the node itself (Neumann boundary condition).
  std::vector<NodeNeighbors> stencils(node_count);
  ParallelForBatched(node_count, [&](size_t index) {
    const auto node = static_cast<int>(index);
    for (int slot = 0; slot < 4; ++slot) {
      const int neighbor = graph.neighbors[node][slot];
      const bool is_connected =
          neighbor >= 0 && selected_views[node] >= 0 && selected_views[neighbor] >= 0;
      stencils[node][slot] = is_connected ? neighbor : node;
      if (is_connected && selected_views[neighbor] != selected_views[node])
        seam_differences[node] +=
            ComputeSeamDifference(graph, selected_views, gains, node, neighbor);
    }
  });
  for (int iteration = 0; iteration < iteration_count; ++iteration) {
    ParallelForBatched(node_count, [&](size_t node) {
      const auto [a, b, c, d] = stencils[node];
      const ColorVector jacobi_estimate =
          (seam_differences[node] + offsets[a] + offsets[b] + offsets[c] + offsets[d]) / 4;
      previous_offsets[node] =
          offsets[node] + step_size * (jacobi_estimate - (1 + screening_weight) * offsets[node]) +
          momentum * (offsets[node] - previous_offsets[node]);
    });
    offsets.swap(previous_offsets);
  }
  InpaintUnobservedNodes(graph, selected_views, gains, offsets);
  return offsets;
}

}  // namespace relievo

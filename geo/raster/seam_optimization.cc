#include "geo/raster/seam_optimization.h"

#include <Eigen/Geometry>
#include <algorithm>
#include <cmath>
#include <opencv2/core/base.hpp>
#include <opencv2/imgproc/detail/gcgraph.hpp>
#include <set>

#include "relievo/core/cancellation.h"
#include "relievo/core/parallel.h"

namespace relievo {
namespace {

class SeamOptimizer {
 public:
  SeamOptimizer(std::span<const ViewCandidateList> candidates, std::span<const ColorVector> gains,
                const Image<float>& seam_costs)
      : candidates_(candidates),
        gains_(gains),
        seam_costs_(seam_costs),
        labels_(seam_costs.width(), seam_costs.height()) {
    std::ranges::transform(candidates, labels_.begin(),
                           [](const ViewCandidateList& list) { return list[0].view_index; });
  }

  // Expands each view that is selected in or next to `block`. It changes only cells of `block`, and
  // depends only on them and their 4-neighbors.
  void OptimizeBlock(const Eigen::AlignedBox2i& block) {
    std::set<int> view_indices;
    for (int y = block.min().y(); y < block.max().y(); ++y) {
      for (int x = block.min().x(); x < block.max().x(); ++x) {
        for (const auto [dx, dy] : kNeighborOffsets) {
          if (const int label = labels_.AtClamped(x + dx, y + dy); label != labels_(x, y))
            view_indices.insert(label);
        }
      }
    }
    view_indices.erase(-1);
    for (const int view_index : view_indices) ExpandView(view_index, block);
  }

  const Image<int>& labels() const { return labels_; }

 private:
  static constexpr std::array<std::array<int, 2>, 4> kNeighborOffsets = {
      {{-1, 0}, {0, -1}, {1, 0}, {0, 1}}};

  // Returns the part in `cell` of the cost of a seam between two views. It is a metric on the
  // views, as alpha-expansion requires.
  float ComputeHalfSeamCost(int cell, int view_a, int view_b) const {
    if (view_a == view_b) return 0;
    const ViewCandidate *a = candidates_[cell].Find(view_a), *b = candidates_[cell].Find(view_b);
    float difference = kMaxColorDifference;
    if (a != nullptr && b != nullptr) {
      const ColorVector color_a = ToColorVector(a->color) * gains_[view_a];
      const ColorVector color_b = ToColorVector(b->color) * gains_[view_b];
      difference = std::min(difference, (color_a - color_b).abs().maxCoeff());
    }
    return seam_costs_[cell] + kCostPerLevel * difference;
  }

  float ComputeSeamCost(int cell, int neighbor, int view_a, int view_b) const {
    return ComputeHalfSeamCost(cell, view_a, view_b) +
           ComputeHalfSeamCost(neighbor, view_a, view_b);
  }

  // Switches the optimal subset of the cells of `block` to `alpha`, by a minimum cut. The cells on
  // the sink side switch.
  void ExpandView(int alpha, const Eigen::AlignedBox2i& block) {
    const auto cell_count = static_cast<unsigned>(block.volume());
    cv::detail::GCGraph<float> graph(cell_count + 2, 4 * cell_count);
    // The solver requires at least one edge.
    graph.addVtx();
    graph.addEdges(0, graph.addVtx(), 0, 0);
    Image<int> vertices(block.sizes().x(), block.sizes().y(), -1);
    const auto for_each_cell = [&](const auto& visit) {
      for (int y = 0; y < vertices.height(); ++y) {
        for (int x = 0; x < vertices.width(); ++x)
          visit(x, y, (block.min().y() + y) * labels_.width() + block.min().x() + x);
      }
    };
    for_each_cell([&](int x, int y, int cell) {
      if (labels_[cell] != alpha && candidates_[cell].Find(alpha) != nullptr)
        vertices(x, y) = graph.addVtx();
    });
    for_each_cell([&](int x, int y, int cell) {
      const int vertex = vertices(x, y), label = labels_[cell];
      if (vertex < 0) return;
      float switch_cost =
          std::log(candidates_[cell].Find(label)->quality / candidates_[cell].Find(alpha)->quality);
      for (const auto [dx, dy] : kNeighborOffsets) {
        const int neighbor = cell + dy * labels_.width() + dx;
        if (!labels_.Contains(block.min().x() + x + dx, block.min().y() + y + dy) ||
            labels_[neighbor] < 0)
          continue;
        const int neighbor_vertex =
            vertices.Contains(x + dx, y + dy) ? vertices(x + dx, y + dy) : -1;
        if (neighbor_vertex > vertex) continue;
        const int neighbor_label = labels_[neighbor];
        const float current_cost = ComputeSeamCost(cell, neighbor, label, neighbor_label);
        const float cost_if_cell_switches = ComputeSeamCost(cell, neighbor, alpha, neighbor_label);
        if (neighbor_vertex < 0) {
          switch_cost += cost_if_cell_switches - current_cost;
          continue;
        }
        const float cost_if_neighbor_switches = label == neighbor_label
                                                    ? cost_if_cell_switches
                                                    : ComputeSeamCost(cell, neighbor, label, alpha);
        // Both cells share `current_cost`, which they save by switching together.
        const float saving = std::min(current_cost, cost_if_neighbor_switches);
        graph.addTermWeights(neighbor_vertex, 0, current_cost - saving);
        switch_cost -= saving;
        graph.addEdges(vertex, neighbor_vertex, cost_if_neighbor_switches - saving,
                       std::max(0.0F, cost_if_cell_switches - current_cost + saving));
      }
      graph.addTermWeights(vertex, std::max(switch_cost, 0.0F), std::max(-switch_cost, 0.0F));
    });
    ThrowIfCancelled();
    graph.maxFlow();
    for_each_cell([&](int x, int y, int cell) {
      if (vertices(x, y) >= 0 && !graph.inSourceSegment(vertices(x, y))) labels_[cell] = alpha;
    });
  }

  static constexpr float kMaxColorDifference = 60, kCostPerLevel = 0.25F;

  std::span<const ViewCandidateList> candidates_;
  std::span<const ColorVector> gains_;
  const Image<float>& seam_costs_;
  Image<int> labels_;
};

}  // namespace

std::vector<int> OptimizeSeams(std::span<const ViewCandidateList> candidates,
                               std::span<const ColorVector> gains, const Image<float>& seam_costs) {
  constexpr int kBlockSizeCells = 128;
  SeamOptimizer optimizer(candidates, gains, seam_costs);
  const Eigen::AlignedBox2i bounds(Eigen::Vector2i::Zero(),
                                   Eigen::Vector2i(seam_costs.width(), seam_costs.height()));
  // Blocks of one color of a checkerboard are independent. The second pass is offset, so that it
  // moves the seams that the borders of the first pass held.
  for (const int offset : {0, kBlockSizeCells / 2}) {
    for (const int parity : {0, 1}) {
      std::vector<Eigen::AlignedBox2i> blocks;
      for (int y = -offset; y < seam_costs.height(); y += kBlockSizeCells) {
        for (int x = -offset; x < seam_costs.width(); x += kBlockSizeCells) {
          const Eigen::Vector2i corner(x, y);
          if ((x + y + 2 * offset) / kBlockSizeCells % 2 == parity)
            blocks.push_back(bounds.intersection({corner, corner.array() + kBlockSizeCells}));
        }
      }
      ParallelFor(static_cast<int>(blocks.size()),
                  [&](int block_index) { optimizer.OptimizeBlock(blocks[block_index]); });
    }
  }
  return {optimizer.labels().begin(), optimizer.labels().end()};
}

}  // namespace relievo

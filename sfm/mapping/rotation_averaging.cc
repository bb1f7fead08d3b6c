#include "sfm/mapping/rotation_averaging.h"

#include <Eigen/SparseCholesky>
#include <algorithm>
#include <cmath>
#include <map>
#include <queue>
#include <tuple>

#include "relievo/core/parallel.h"
#include "relievo/core/union_find.h"

namespace relievo {
namespace {

using GlobalRotations = std::vector<std::optional<Eigen::Quaterniond>>;
// For each image, a map from the neighbor's image index to the edge index.
using EdgeAdjacency = std::vector<std::map<int, size_t>>;

constexpr double kMaxRotationErrorRad = 6 * kRadiansPerDegree;

EdgeAdjacency BuildEdgeAdjacency(int image_count, const std::vector<RelativePoseEdge>& edges) {
  EdgeAdjacency adjacency(image_count);
  for (size_t i = 0; i < edges.size(); ++i) {
    adjacency[edges[i].image_index1][edges[i].image_index2] = i;
    adjacency[edges[i].image_index2][edges[i].image_index1] = i;
  }
  return adjacency;
}

// Returns target_from_source, where the target is the other image of `edge`.
Eigen::Quaterniond GetRelativeRotation(const RelativePoseEdge& edge, int source_index) {
  return source_index == edge.image_index1 ? edge.cam2_from_cam1.rotation
                                           : edge.cam2_from_cam1.rotation.conjugate();
}

void KeepLargestConnectedComponent(int image_count, std::vector<RelativePoseEdge>& edges) {
  UnionFind components(image_count);
  for (const RelativePoseEdge& edge : edges) components.Union(edge.image_index1, edge.image_index2);
  const std::vector<bool> is_in_largest_component = components.ComputeLargestSetMask();
  std::erase_if(edges, [&](const RelativePoseEdge& edge) {
    return !is_in_largest_component[edge.image_index1];
  });
}

// Returns, for each edge, its inlier count times the squared fraction of its triplets that are
// cycle-consistent. A triplet is weighted by the smaller inlier count of its other two edges.
std::vector<double> ComputeCycleConsistencyWeights(const EdgeAdjacency& adjacency,
                                                   const std::vector<RelativePoseEdge>& edges) {
  std::vector<double> weights(edges.size());
  ParallelFor(static_cast<int>(edges.size()), [&](int i) {
    const RelativePoseEdge& edge12 = edges[i];
    if (edge12.is_from_rig) {
      weights[i] = INFINITY;
      return;
    }
    double consistent_weight = kMinInlierCount, total_weight = 2 * consistent_weight;
    for (const auto& [image_index3, edge23_index] : adjacency[edge12.image_index2]) {
      const auto edge13_entry = adjacency[edge12.image_index1].find(image_index3);
      if (edge13_entry == adjacency[edge12.image_index1].end()) continue;
      const RelativePoseEdge &edge13 = edges[edge13_entry->second], &edge23 = edges[edge23_index];
      const Eigen::Quaterniond cycle_rotation = GetRelativeRotation(edge13, image_index3) *
                                                GetRelativeRotation(edge23, edge12.image_index2) *
                                                GetRelativeRotation(edge12, edge12.image_index1);
      const auto triplet_weight =
          static_cast<double>(std::min(edge13.inlier_matches.size(), edge23.inlier_matches.size()));
      total_weight += triplet_weight;
      consistent_weight +=
          cycle_rotation.angularDistance(Eigen::Quaterniond::Identity()) < kMaxRotationErrorRad
              ? triplet_weight
              : 0;
    }
    weights[i] = static_cast<double>(edge12.inlier_matches.size()) *
                 (consistent_weight / total_weight) * (consistent_weight / total_weight);
  });
  return weights;
}

// Composes the relative rotations along the maximum spanning tree (Prim's algorithm).
GlobalRotations InitializeFromSpanningTree(const EdgeAdjacency& adjacency,
                                           const std::vector<RelativePoseEdge>& edges,
                                           const std::vector<double>& weights) {
  GlobalRotations rotations(adjacency.size());
  std::priority_queue<std::tuple<double, int, int>> frontier;
  const auto add_to_tree = [&](int image_index, const Eigen::Quaterniond& rotation) {
    rotations[image_index] = rotation;
    for (const auto& [neighbor_index, edge_index] : adjacency[image_index])
      frontier.emplace(weights[edge_index], image_index, neighbor_index);
  };
  add_to_tree(edges[0].image_index1, Eigen::Quaterniond::Identity());
  while (!frontier.empty()) {
    const auto [weight, source_index, target_index] = frontier.top();
    frontier.pop();
    if (rotations[target_index]) continue;
    const RelativePoseEdge& edge = edges[adjacency[source_index].at(target_index)];
    add_to_tree(target_index, GetRelativeRotation(edge, source_index) * *rotations[source_index]);
  }
  return rotations;
}

// Returns the residual as an angle-axis vector in the world frame.
Eigen::Vector3d ComputeRotationResidual(const RelativePoseEdge& edge,
                                        const GlobalRotations& rotations) {
  const Eigen::AngleAxisd residual(rotations[edge.image_index2]->conjugate() *
                                   edge.cam2_from_cam1.rotation * *rotations[edge.image_index1]);
  return residual.angle() * residual.axis();
}

// Iteratively reweighted least squares (Chatterjee and Govindu 2013). The first half of the
// iterations uses an L1 loss, which distributes the drift of long cycles; the second half uses a
// Geman-McClure loss, which suppresses outliers.
void RefineRotations(const std::vector<RelativePoseEdge>& edges, const std::vector<double>& weights,
                     GlobalRotations& rotations) {
  constexpr int kIterationCount = 24;
  const auto image_count = static_cast<int>(rotations.size());
  Eigen::SimplicialLDLT<Eigen::SparseMatrix<double>> solver;
  for (int iteration = 0; iteration < kIterationCount; ++iteration) {
    std::vector<Eigen::Triplet<double>> entries;
    entries.reserve(image_count + 3 * edges.size());
    Eigen::MatrixX3d rhs = Eigen::MatrixX3d::Zero(image_count, 3);
    for (int image_index = 0; image_index < image_count; ++image_index)
      entries.emplace_back(image_index, image_index, 1e-6);
    for (size_t i = 0; i < edges.size(); ++i) {
      const Eigen::Vector3d residual = ComputeRotationResidual(edges[i], rotations);
      const double error_deg = residual.norm() / kRadiansPerDegree;
      const double weight =
          std::min(weights[i], 1000.0) * (iteration < kIterationCount / 2
                                              ? 1 / std::max(error_deg, 1.0)
                                              : std::pow(1 + error_deg * error_deg / 16, -2));
      const auto [min_index, max_index] = std::minmax(edges[i].image_index1, edges[i].image_index2);
      entries.insert(entries.end(), {{min_index, min_index, weight},
                                     {max_index, max_index, weight},
                                     {max_index, min_index, -weight}});
      rhs.row(edges[i].image_index2) += weight * residual;
      rhs.row(edges[i].image_index1) -= weight * residual;
    }
    Eigen::SparseMatrix<double> laplacian(image_count, image_count);
    laplacian.setFromTriplets(entries.begin(), entries.end());
    const Eigen::MatrixX3d updates = solver.compute(laplacian).solve(rhs);
    for (int image_index = 0; image_index < image_count; ++image_index) {
      const Eigen::Vector3d angle_axis = updates.row(image_index);
      if (rotations[image_index])
        *rotations[image_index] *=
            Eigen::Quaterniond(Eigen::AngleAxisd(angle_axis.norm(), angle_axis.normalized()));
    }
  }
}

}  // namespace

GlobalRotations AverageRotations(int image_count, std::vector<RelativePoseEdge>& edges) {
  GlobalRotations component_rotations(image_count);
  KeepLargestConnectedComponent(image_count, edges);
  if (edges.empty()) return component_rotations;
  const EdgeAdjacency adjacency = BuildEdgeAdjacency(image_count, edges);
  const std::vector<double> weights = ComputeCycleConsistencyWeights(adjacency, edges);
  GlobalRotations rotations = InitializeFromSpanningTree(adjacency, edges, weights);
  RefineRotations(edges, weights, rotations);
  std::erase_if(edges, [&](const RelativePoseEdge& edge) {
    return !(ComputeRotationResidual(edge, rotations).norm() < kMaxRotationErrorRad);
  });
  KeepLargestConnectedComponent(image_count, edges);
  for (const RelativePoseEdge& edge : edges) {
    for (const int image_index : {edge.image_index1, edge.image_index2})
      component_rotations[image_index] = rotations[image_index]->normalized();
  }
  return component_rotations;
}

}  // namespace relievo

#include "sfm/targets/target_lattices.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>

#include "relievo/core/statistics.h"
#include "relievo/core/union_find.h"
#include "sfm/targets/point_symmetry.h"

namespace relievo {
namespace {

// The pattern of a lattice node extends to its neighbors, whereas separate targets are at least
// two radii apart.
bool AreLatticeNeighbors(const TargetDetection& a, const TargetDetection& b) {
  constexpr float kMinSaliency = 0.2F;  // Texture would join everything into one lattice.
  const auto [min_radius_px, max_radius_px] = std::minmax(a.radius_px, b.radius_px);
  return a.kind == b.kind && a.kind != TargetKind::kCoded &&
         std::max(a.saliency, b.saliency) > kMinSaliency && max_radius_px < 2 * min_radius_px &&
         std::max(a.saliency, b.saliency) < 2.5 * std::min(a.saliency, b.saliency) &&
         (a.pixel - b.pixel).norm() < 1.4 * max_radius_px;
}

// Returns the board whose inner corners are `corners`, of which some may be missing. Its center is
// a corner or the center of a cell, near the centroid, about which the whole board is symmetric.
std::optional<TargetDetection> FindBoardCenter(TargetPyramid& pyramid,
                                               std::span<const TargetDetection> corners) {
  constexpr size_t kMaxCornerCount = 81;
  constexpr double kMinCorrelation = 0.7;
  if (corners[0].kind != TargetKind::kChecker || corners.size() > kMaxCornerCount)
    return std::nullopt;
  Eigen::Vector2d centroid = Eigen::Vector2d::Zero();
  std::vector<float> radii_px, saliencies;
  for (const TargetDetection& corner : corners) {
    centroid += corner.pixel / corners.size();
    radii_px.push_back(corner.radius_px);
    saliencies.push_back(corner.saliency);
  }
  const double cell_size_px = ComputeMedian(radii_px);
  double spread_px = 0;
  for (const TargetDetection& corner : corners)
    spread_px = std::max(spread_px, (corner.pixel - centroid).norm());
  const double radius_px = spread_px / std::numbers::sqrt2 + cell_size_px;

  std::vector<Eigen::Vector2d> tested_centers;
  std::optional<PointSymmetry> best;
  for (const TargetDetection& a : corners) {
    for (const TargetDetection& b : corners) {
      const Eigen::Vector2d center = (a.pixel + b.pixel) / 2;
      if ((center - centroid).norm() > cell_size_px ||
          std::ranges::any_of(tested_centers, [&](const Eigen::Vector2d& tested) {
            return (tested - center).norm() < cell_size_px / 4;
          }))
        continue;
      tested_centers.push_back(center);
      // This window includes the outline, which tells the center from the other corners.
      const double window_px = 1.2 * radius_px;
      if (ComputeBorderDistance(pyramid.GetLevel(0), center) < radius_px) continue;
      const std::optional<PointSymmetry> symmetry =
          FitPointSymmetry(pyramid, SelectPyramidLevel(window_px, 24), center, window_px);
      if (symmetry && symmetry->correlation > (best ? best->correlation : kMinCorrelation))
        best = symmetry;
    }
  }
  if (!best) return std::nullopt;
  TargetDetection board{best->center, static_cast<float>(radius_px), ComputeMedian(saliencies),
                        TargetKind::kBoard};
  board.saliency *= ComputeSizeSaliency(radius_px) / ComputeSizeSaliency(cell_size_px);
  return board;
}

}  // namespace

std::vector<TargetDetection> MergeTargetLattices(TargetPyramid& pyramid,
                                                 std::span<const TargetDetection> targets) {
  constexpr size_t kMinNodeCount = 4;
  UnionFind sets(targets.size());
  for (size_t i = 0; i < targets.size(); ++i) {
    for (size_t j = 0; j < i; ++j) {
      if (AreLatticeNeighbors(targets[i], targets[j])) sets.Union(i, j);
    }
  }
  std::vector<std::vector<TargetDetection>> lattices(targets.size());
  for (size_t i = 0; i < targets.size(); ++i) lattices[sets.Find(i)].push_back(targets[i]);
  std::vector<TargetDetection> merged;
  for (const std::vector<TargetDetection>& nodes : lattices) {
    if (nodes.size() < kMinNodeCount) {
      merged.append_range(nodes);
    } else if (const std::optional<TargetDetection> board = FindBoardCenter(pyramid, nodes)) {
      merged.push_back(*board);
    }
  }
  return merged;
}

}  // namespace relievo

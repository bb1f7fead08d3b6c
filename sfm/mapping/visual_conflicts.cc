#include "sfm/mapping/visual_conflicts.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

#include "relievo/core/parallel.h"

namespace relievo {
namespace {

constexpr int kMinRegionCount = 8;

// The tie points of one image on a grid of regions.
struct RegionGrid {
  struct Region {
    int point_count = 0;
    double distance_sum = 0;
    Eigen::Vector3d ray_sum = Eigen::Vector3d::Zero();
  };
  struct Point {
    const Track* track;
    int keypoint_index, region_index;
  };

  // Returns -1 outside the image.
  int FindRegion(const Eigen::Vector2d& pixel) const {
    const Eigen::Array2d fraction = pixel.array() / image_size_px;
    if (!((fraction >= 0).all() && (fraction < 1).all())) return -1;
    return static_cast<int>(fraction.y() * side_count) * side_count +
           static_cast<int>(fraction.x() * side_count);
  }

  CameraIntrinsics intrinsics;
  Eigen::Array2d image_size_px;
  int side_count = 0;
  std::vector<Region> regions;
  std::vector<Point> points;
};

std::vector<RegionGrid> CreateRegionGrids(const Reconstruction& reconstruction) {
  constexpr double kPointsPerRegion = 16;
  std::vector<RegionGrid> grids(reconstruction.image_count());
  for (const Track& track : reconstruction.tracks) {
    for (const auto [image_index, keypoint_index] : track.observations)
      grids[image_index].points.push_back({&track, keypoint_index});
  }
  for (int i = 0; i < reconstruction.image_count(); ++i) {
    RegionGrid& grid = grids[i];
    const ViewGraphImage& image = reconstruction.view_graph->images[i];
    grid.intrinsics = reconstruction.GetImageIntrinsics(i);
    grid.image_size_px = {image.width, image.height};
    grid.side_count = std::clamp(
        static_cast<int>(std::sqrt(static_cast<double>(grid.points.size()) / kPointsPerRegion)), 4,
        12);
    grid.regions.resize(static_cast<size_t>(grid.side_count) * grid.side_count);
    for (RegionGrid::Point& point : grid.points) {
      const FeatureKeypoint& keypoint = image.keypoints[point.keypoint_index];
      point.region_index = std::max(0, grid.FindRegion({keypoint.x, keypoint.y}));
      RegionGrid::Region& region = grid.regions[point.region_index];
      ++region.point_count;
      region.distance_sum += (*reconstruction.poses[i] * point.track->position).norm();
      region.ray_sum += reconstruction.GetRay({i, point.keypoint_index});
    }
  }
  return grids;
}

// Adds the regions of image `source_index` to `agreement`.
void CompareRegions(const Reconstruction& reconstruction, std::span<const RegionGrid> grids,
                    int source_index, int target_index, PairAgreement& agreement) {
  constexpr double kMinViewingCosine = 0.9, kMaxDistanceRatio = 1.4, kMaxChanceProbability = 0.01;
  constexpr int kMinTargetPointCount = 4;
  const RegionGrid &source = grids[source_index], &target = grids[target_index];
  const Pose& target_from_world = *reconstruction.poses[target_index];
  const Eigen::Vector3d source_center = reconstruction.poses[source_index]->Center(),
                        target_center = target_from_world.Center();
  std::vector<int> expected_counts(source.regions.size()), shared_counts(source.regions.size());
  for (const auto& [track, keypoint_index, region_index] : source.points) {
    const Eigen::Vector3d source_offset = track->position - source_center,
                          target_offset = track->position - target_center;
    const double source_distance = source_offset.norm(), distance = target_offset.norm();
    if (source_offset.dot(target_offset) < kMinViewingCosine * source_distance * distance ||
        std::max(source_distance, distance) >
            kMaxDistanceRatio * std::min(source_distance, distance))
      continue;
    if (std::ranges::contains(track->observations, target_index, &Observation::image_index)) {
      ++shared_counts[region_index];
      ++expected_counts[region_index];
      continue;
    }
    const Eigen::Vector3d point_in_target = target_from_world * track->position;
    const int target_region_index =
        target.FindRegion(target.intrinsics.ProjectPoint(point_in_target));
    if (target_region_index < 0) continue;
    // The point is not expected where the target is blurred, masked or shows an occluder.
    const RegionGrid::Region& region = target.regions[target_region_index];
    if (region.point_count >= kMinTargetPointCount &&
        region.distance_sum > 0.85 * distance * region.point_count &&
        region.ray_sum.normalized().dot(point_in_target) > kMinViewingCosine * distance)
      ++expected_counts[region_index];
  }
  double shared_sum = 0, expected_sum = 0;
  for (const auto [shared_count, expected_count] :
       std::views::zip(shared_counts, expected_counts)) {
    shared_sum += shared_count;
    expected_sum += shared_count > 0 ? expected_count : 0;
  }
  // Repeatability varies between surfaces, so only half the rate of the shared regions is assumed.
  const double miss_probability = 1 - 0.5 * shared_sum / std::max(expected_sum, 1.0);
  for (const auto [shared_count, expected_count] :
       std::views::zip(shared_counts, expected_counts)) {
    if (std::pow(miss_probability, expected_count) < kMaxChanceProbability)
      ++(shared_count > 0 ? agreement.shared_region_count : agreement.conflicting_region_count);
  }
}

}  // namespace

bool PairAgreement::IsInConflict() const {
  return conflicting_region_count >= kMinRegionCount &&
         4 * conflicting_region_count >= shared_region_count;
}

std::vector<PairAgreement> MeasurePairAgreements(const Reconstruction& reconstruction) {
  const std::vector<RegionGrid> grids = CreateRegionGrids(reconstruction);
  const std::vector<ViewGraphPair>& pairs = reconstruction.view_graph->pairs;
  std::vector<PairAgreement> agreements(pairs.size());
  ParallelFor(static_cast<int>(pairs.size()), [&](int i) {
    const int index1 = pairs[i].image_index1, index2 = pairs[i].image_index2;
    if (!reconstruction.poses[index1] || !reconstruction.poses[index2]) return;
    CompareRegions(reconstruction, grids, index1, index2, agreements[i]);
    CompareRegions(reconstruction, grids, index2, index1, agreements[i]);
  });
  return agreements;
}

double ComputeConflictFraction(const Reconstruction& reconstruction,
                               std::span<const PairAgreement> agreements) {
  std::set<int> image_indices;
  for (const auto& [pair, agreement] :
       std::views::zip(reconstruction.view_graph->pairs, agreements)) {
    if (agreement.IsInConflict()) image_indices.insert({pair.image_index1, pair.image_index2});
  }
  return static_cast<double>(image_indices.size()) /
         std::max(1, reconstruction.CountRegisteredImages());
}

}  // namespace relievo

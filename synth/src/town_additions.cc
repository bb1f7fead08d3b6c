#include "synth/src/town_additions.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "relievo/core/error.h"
#include "relievo/core/pose.h"
#include "relievo/synth/random.h"

namespace relievo {
namespace {

// Allocates disjoint disks that are clear of the markers and of the warehouse.
class SiteAllocator {
 public:
  SiteAllocator(double size_m, const Town& town, const std::optional<Town::Building>& warehouse)
      : size_m_(size_m), warehouse_(warehouse) {
    for (const Eigen::Vector3d& marker : town.marker_positions)
      disks_.emplace_back(marker.head<2>(), 0);
    marker_count_ = disks_.size();
  }

  // Returns the center of a new disk. `name` describes its content in the error message.
  Eigen::Vector2d AllocateDisk(std::string_view name, double radius_m, SeededRandom& random) {
    constexpr int kMaxAttemptCount = 2000;
    const double max_offset_m = size_m_ / 2 - radius_m;
    for (int attempt = 0; attempt < kMaxAttemptCount && max_offset_m > 0; ++attempt) {
      Eigen::Vector2d center{random.SampleUniform(-max_offset_m, max_offset_m),
                             random.SampleUniform(-max_offset_m, max_offset_m)};
      if (Overlaps(center, radius_m, 0)) continue;
      disks_.emplace_back(center, radius_m);
      return center;
    }
    throw Error(
        "a town of {:.0f} m has no free area for a {} of radius {:.1f} m; add strips and "
        "images, or request fewer objects",
        size_m_, name, radius_m);
  }

  bool OverlapsAdditions(const Eigen::Vector2d& center, double radius_m) const {
    return Overlaps(center, radius_m, marker_count_);
  }

 private:
  bool Overlaps(const Eigen::Vector2d& center, double radius_m, size_t first_disk) const {
    constexpr double kClearanceM = 1;
    if (warehouse_ && warehouse_->ComputeSignedDistance(center) < radius_m + kClearanceM)
      return true;
    return std::any_of(disks_.begin() + first_disk, disks_.end(), [&](const auto& disk) {
      return (disk.first - center).norm() < disk.second + radius_m + kClearanceM;
    });
  }

  double size_m_;
  std::optional<Town::Building> warehouse_;
  std::vector<std::pair<Eigen::Vector2d, double>> disks_;  // Center and radius; markers first.
  size_t marker_count_ = 0;
};

Eigen::Vector2d SampleDirection(SeededRandom& random) {
  return Eigen::Rotation2Dd(random.SampleUniform(0, 2 * std::numbers::pi)) *
         Eigen::Vector2d::UnitX();
}

Eigen::Vector3d GetGroundPoint(const Town& town, const Eigen::Vector2d& position,
                               double height_m = 0) {
  return {position.x(), position.y(), town.GetGroundHeight(position) + height_m};
}

Town::Building SampleWarehouse(const Town& town, double town_size_m, double length_m,
                               SeededRandom& random) {
  Town::Building warehouse{
      .center = 0.2 * town_size_m * SampleDirection(random),
      .half_extent_m = {length_m / 2, random.SampleUniform(0.3, 0.5) * length_m},
      .yaw_rad = random.SampleUniform(-0.8, 0.8),
      .roof_height_m = -INFINITY};
  const double min_wall_height_m = random.SampleUniform(6, 10);
  for (const double x : {-1, 0, 1}) {
    for (const double y : {-1, 0, 1}) {
      const Eigen::Vector2d position =
          warehouse.center + Eigen::Rotation2Dd(warehouse.yaw_rad) *
                                 warehouse.half_extent_m.cwiseProduct(Eigen::Vector2d(x, y));
      warehouse.roof_height_m =
          std::max(warehouse.roof_height_m, town.GetGroundHeight(position) + min_wall_height_m);
    }
  }
  return warehouse;
}

Town::Stockpile SampleStockpile(const Town& town, bool is_ridge, SiteAllocator& allocator,
                                SeededRandom& random) {
  constexpr double kMaxReliefSlope = 0.09;  // Of the undulation in `GetGroundHeight`.
  const double slope = std::tan(random.SampleUniform(32, 37) * kRadiansPerDegree);
  const double height_m = random.SampleUniform(3, is_ridge ? 4.5 : 6);
  const double half_length_m = is_ridge ? random.SampleUniform(2, 4) : 0;
  // The crest follows a contour of the mean slope, and the flanks are longest downhill.
  const Eigen::Vector2d gradient = town.ground_gradient;
  const double max_flank_m = height_m / (slope - gradient.norm() - kMaxReliefSlope);
  const double min_flank_m = height_m / (slope + gradient.norm() - kMaxReliefSlope);
  const Eigen::Vector2d center =
      allocator.AllocateDisk("stockpile", half_length_m + (max_flank_m + min_flank_m) / 2, random) +
      (max_flank_m - min_flank_m) / 2 * gradient.normalized();
  const Eigen::Vector2d direction =
      gradient.isZero() ? SampleDirection(random) : gradient.unitOrthogonal();
  return {.center = center,
          .crest_direction = direction,
          .crest_half_length_m = half_length_m,
          .crest_height_m = town.GetGroundHeight(center) + height_m,
          .slope = slope};
}

}  // namespace

void PlaceTownAdditions(uint32_t seed, double size_m, const SceneAdditions& additions, Town& town) {
  SeededRandom random(~seed);
  std::optional<Town::Building> warehouse;
  if (additions.warehouse_length_m > 0)
    warehouse = SampleWarehouse(town, size_m, additions.warehouse_length_m, random);
  SiteAllocator allocator(size_m, town, warehouse);
  for (int i = 0; i < additions.stockpile_count; ++i)
    town.stockpiles.push_back(SampleStockpile(town, i % 2 == 1, allocator, random));

  std::vector<Town::Tree> trees;
  for (int i = 0; i < additions.tree_site_count; ++i) {
    const int tree_count = i % 2 == 0 ? 1 : random.SampleInt(3, 5);
    const double radius_m = random.SampleUniform(2.5, tree_count == 1 ? 5 : 3.5);
    const double ring_radius_m = tree_count == 1 ? 0 : 1.1 * radius_m;
    const Eigen::Vector2d center = allocator.AllocateDisk("tree", radius_m + ring_radius_m, random);
    Eigen::Vector2d offset = ring_radius_m * SampleDirection(random);
    for (int j = 0; j < tree_count; ++j) {
      offset = Eigen::Rotation2Dd(2 * std::numbers::pi / tree_count) * offset;
      trees.push_back(
          {GetGroundPoint(town, center + offset, random.SampleUniform(1.3, 2.2) * radius_m),
           radius_m});
    }
  }
  for (int i = 0; i < additions.railing_count; ++i) {
    const double half_length_m = random.SampleUniform(2, 4);
    const Eigen::Vector2d center = allocator.AllocateDisk("railing", half_length_m, random);
    const Eigen::Vector2d offset = half_length_m * SampleDirection(random);
    town.railings.push_back(
        {GetGroundPoint(town, center - offset), GetGroundPoint(town, center + offset)});
  }

  std::erase_if(town.buildings, [&](const Town::Building& building) {
    return allocator.OverlapsAdditions(building.center, building.half_extent_m.norm());
  });
  std::erase_if(town.trees, [&](const Town::Tree& tree) {
    return allocator.OverlapsAdditions(tree.center.head<2>(), tree.radius_m);
  });
  town.trees.append_range(trees);
  if (warehouse) town.buildings.push_back(*warehouse);
}

}  // namespace relievo

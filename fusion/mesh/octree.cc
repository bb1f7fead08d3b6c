#include "fusion/mesh/octree.h"

#include <algorithm>
#include <tuple>

namespace relievo {
namespace {

void SortAndDeduplicate(std::vector<BlockKey>& keys) {
  std::ranges::sort(keys);
  keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
}

}  // namespace

Octree::Octree(const VoxelGrid& grid, std::vector<BlockKey> keys) : grid_(grid) {
  SortAndDeduplicate(keys);
  std::vector<BlockKey> level_keys;
  for (auto next_key = keys.begin(); next_key != keys.end();) {
    for (BlockKey& key : level_keys) key = key.GetParent();
    const int level = level_keys.empty() ? next_key->level : level_keys.front().level;
    while (next_key != keys.end() && next_key->level == level) level_keys.push_back(*next_key++);
    SortAndDeduplicate(level_keys);
    keys_.append_range(level_keys);
  }
  child_masks_.resize(keys_.size());
  for (const BlockKey& key : keys_) {
    if (const std::optional<int> parent_index = Find(key.GetParent()))
      child_masks_[*parent_index] |= 1U << ((key.x & 1) | (key.y & 1) << 1 | (key.z & 1) << 2);
  }
}

std::optional<int> Octree::Find(const BlockKey& key) const {
  const auto it = std::ranges::lower_bound(keys_, key);
  if (it == keys_.end() || *it != key) return std::nullopt;
  return static_cast<int>(it - keys_.begin());
}

std::optional<int> Octree::FindNeighbor(int block_index, const Eigen::Array3i& offset) const {
  BlockKey key(keys_[block_index].level, keys_[block_index].position() + offset);
  std::optional<int> neighbor_index = Find(key);
  while (!neighbor_index && key.level < keys_.back().level)
    neighbor_index = Find(key = key.GetParent());
  return neighbor_index;
}

Eigen::Vector3d Octree::ComputeBlockCenter(int block_index) const {
  return (keys_[block_index].position().cast<double>() + 0.5) * kVoxelBlockSize *
         grid_.GetVoxelSize(keys_[block_index].level);
}

std::vector<BlockKey> FindSurfaceBlocks(const VoxelGrid& grid, const View& view,
                                        const DepthMap& depth_map) {
  constexpr double kRadiusVoxels = 1.75;
  constexpr double kMaxVoxelCoordinate = 1 << 28;
  const Pose grid_from_cam{view.cam_from_world.rotation.conjugate(),
                           view.cam_from_world.Center() - grid.origin};
  std::vector<BlockKey> keys;
  for (int level_offset = 0; level_offset <= kHoleFillingLevelCount; ++level_offset) {
    const int stride_px = std::max(1, static_cast<int>(grid.voxel_size_footprints * 1.5))
                          << level_offset;
    Eigen::Array3i previous_min = Eigen::Array3i::Zero(), previous_max = -Eigen::Array3i::Ones();
    int previous_level = 0;
    for (int y = 0; y < depth_map.depth.height(); y += stride_px) {
      for (int x = 0; x < depth_map.depth.width(); x += stride_px) {
        const double depth = depth_map.depth(x, y);
        if (depth == 0) continue;
        const double relative_voxel_size = ComputeFootprintScale(depth_map.stddev(x, y)) * depth /
                                           view.camera.fx * grid.voxel_size_footprints /
                                           grid.base_voxel_size;
        const int level = std::ilogb(relative_voxel_size * std::sqrt(2.0)) + level_offset;
        const Eigen::Array3d voxel_position =
            (grid_from_cam * (depth * view.camera.GetRay(x, y)).eval()) / grid.GetVoxelSize(level);
        if (!(voxel_position.abs() < kMaxVoxelCoordinate).all()) continue;
        const Eigen::Array3i min_block =
            ShiftCoordinatesRight((voxel_position - kRadiusVoxels).floor().cast<int>(), 3);
        const Eigen::Array3i max_block =
            ShiftCoordinatesRight((voxel_position + kRadiusVoxels).floor().cast<int>(), 3);
        if (level == previous_level && (min_block >= previous_min).all() &&
            (max_block <= previous_max).all())
          continue;
        std::tie(previous_level, previous_min, previous_max) =
            std::tie(level, min_block, max_block);
        for (int k = min_block.z(); k <= max_block.z(); ++k) {
          for (int j = min_block.y(); j <= max_block.y(); ++j) {
            for (int i = min_block.x(); i <= max_block.x(); ++i)
              keys.emplace_back(level, Eigen::Array3i(i, j, k));
          }
        }
      }
    }
  }
  SortAndDeduplicate(keys);
  return keys;
}

}  // namespace relievo

#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

#include "relievo/core/depth_map.h"
#include "relievo/core/view.h"

namespace relievo {

// Edge length of a voxel block, in voxels.
inline constexpr int kVoxelBlockSize = 8;
inline constexpr int kVoxelsPerBlock = kVoxelBlockSize * kVoxelBlockSize * kVoxelBlockSize;

// Number of coarser octree levels into which each pixel is also integrated, to fill holes.
inline constexpr int kHoleFillingLevelCount = 3;

// A pixel whose standard deviation exceeds this is integrated as if its footprint were
// proportionally larger: into coarser voxels, with a wider truncation band and a lower weight.
inline constexpr float kMaxPreciseStddevFootprints = 0.75F;
inline constexpr float kMaxFootprintScale = 6;

// Returns the factor by which `stddev`, in multiples of `kStddevUnit`, enlarges the footprint.
inline float ComputeFootprintScale(uint16_t stddev) {
  return std::clamp(static_cast<float>(stddev) * (kStddevUnit / kMaxPreciseStddevFootprints), 1.0F,
                    kMaxFootprintScale);
}

// Returns the linear index of the voxel at `position_in_block`.
inline int GetVoxelIndex(const Eigen::Array3i& position_in_block) {
  return (position_in_block.z() * kVoxelBlockSize + position_in_block.y()) * kVoxelBlockSize +
         position_in_block.x();
}

// Divides each coordinate of `position` by 2^`bit_count`, rounding toward negative infinity.
inline Eigen::Array3i ShiftCoordinatesRight(const Eigen::Array3i& position, int bit_count) {
  return {position.x() >> bit_count, position.y() >> bit_count, position.z() >> bit_count};
}

// The octree level and integer coordinates of a voxel block. The voxel size doubles per level.
struct BlockKey {
  int level;
  int z, y, x;

  BlockKey(int block_level, const Eigen::Array3i& block_position)
      : level(block_level), z(block_position.z()), y(block_position.y()), x(block_position.x()) {}

  Eigen::Array3i position() const { return {x, y, z}; }
  BlockKey GetParent() const { return {level + 1, ShiftCoordinatesRight(position(), 1)}; }
  auto operator<=>(const BlockKey&) const = default;
};

// Maps voxel coordinates to world coordinates.
struct VoxelGrid {
  Eigen::Vector3d origin;        // Minimum corner of block (0, 0, 0) at every level.
  double base_voxel_size;        // Voxel edge length at level 0, in world units.
  double voxel_size_footprints;  // Target edge length, in pixel footprints (depth / focal length).

  double GetVoxelSize(int level) const { return std::ldexp(base_voxel_size, level); }
};

// The allocated blocks of a TSDF, without their values.
class Octree {
 public:
  // Contains `keys` and all of their ancestors up to the coarsest level in `keys`.
  Octree(const VoxelGrid& grid, std::vector<BlockKey> keys);

  const VoxelGrid& grid() const { return grid_; }
  int size() const { return static_cast<int>(keys_.size()); }
  const BlockKey& key(int block_index) const { return keys_[block_index]; }
  // One bit per octant, set if the octant has a child block.
  uint8_t child_mask(int block_index) const { return child_masks_[block_index]; }
  // Returns the index of the block with `key`, if it is allocated.
  std::optional<int> Find(const BlockKey& key) const;
  // Returns the index of the block at `offset` blocks from `block_index` or, if that is not
  // allocated, of its finest allocated ancestor.
  std::optional<int> FindNeighbor(int block_index, const Eigen::Array3i& offset) const;
  // Returns the center of a block, relative to the grid origin.
  Eigen::Vector3d ComputeBlockCenter(int block_index) const;

 private:
  VoxelGrid grid_;
  std::vector<BlockKey> keys_;  // Sorted, so finer levels come first.
  std::vector<uint8_t> child_masks_;
};

// Returns the sorted keys of the blocks near the surface in `depth_map`.
std::vector<BlockKey> FindSurfaceBlocks(const VoxelGrid& grid, const View& view,
                                        const DepthMap& depth_map);

}  // namespace relievo

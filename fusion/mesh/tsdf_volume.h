#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "fusion/mesh/octree.h"
#include "relievo/core/view_source.h"

namespace relievo {

// TSDF values, sampled at the voxel centers.
struct VoxelBlock {
  // Signed distance in voxels, positive outside. A weighted sum until `TsdfVolume::Finalize`.
  std::array<float, kVoxelsPerBlock> distance{};
  std::array<float, kVoxelsPerBlock> weight{};
  // 1 if the voxel is near the surface point of a pixel whose level is no finer than the block's.
  std::array<uint8_t, kVoxelsPerBlock> is_observed{};
};

// The TSDF values of a region of an octree and of the halo of blocks on which its surface depends.
// A block has the same values in every volume that contains it, so regions join without cracks.
class TsdfVolume {
 public:
  TsdfVolume(const Octree& octree, std::span<const int> region_block_indices);

  const Octree& octree() const { return octree_; }
  // Sorted octree indices of the blocks in the region and its halo.
  std::span<const int> block_indices() const { return block_indices_; }
  VoxelBlock& block(int block_index) { return blocks_[storage_indices_[block_index]]; }
  const VoxelBlock& block(int block_index) const { return blocks_[storage_indices_[block_index]]; }

  // Normalizes the weighted sums to distances, and interpolates voxels of zero weight from the
  // parent level.
  void Finalize();

 private:
  void InterpolateFromParentLevel(int block_index);

  const Octree& octree_;
  std::vector<int> block_indices_;
  std::vector<int> storage_indices_;  // Index into `blocks_` for each octree block, or -1.
  std::vector<VoxelBlock> blocks_;
};

// Integrates the depth map of `view_index` into `volume`: signed distances near the surface and
// free space in front of it. Reads the depth map only if a block intersects the view frustum.
void IntegrateDepthMap(const ViewSource& source, int view_index, TsdfVolume& volume);

}  // namespace relievo

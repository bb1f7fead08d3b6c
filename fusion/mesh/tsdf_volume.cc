#include "fusion/mesh/tsdf_volume.h"

#include <atomic>
#include <optional>

#include "relievo/core/parallel.h"

namespace relievo {
namespace {

// Returns the minimum corner, in parent-level voxels, of the window from which `key` interpolates.
Eigen::Array3i GetParentWindowOrigin(const BlockKey& key) {
  return key.position() * (kVoxelBlockSize / 2) - 1;
}

// Returns the parent-level block that contains `corner` (0 to 7) of the window of `key`.
BlockKey GetParentWindowBlock(const BlockKey& key, int corner) {
  return {key.level + 1, ShiftCoordinatesRight(GetParentWindowOrigin(key), 3) +
                             Eigen::Array3i(corner & 1, corner >> 1 & 1, corner >> 2)};
}

}  // namespace

TsdfVolume::TsdfVolume(const Octree& octree, std::span<const int> region_block_indices)
    : octree_(octree), storage_indices_(octree.size(), -1) {
  const auto mark_required = [&](std::optional<int> block_index) {
    if (block_index)
      std::atomic_ref(storage_indices_[*block_index]).store(0, std::memory_order_relaxed);
  };
  ParallelForBatched(region_block_indices.size(), [&](size_t i) {
    for (int neighbor = 0; neighbor < 27; ++neighbor) {
      mark_required(
          octree.FindNeighbor(region_block_indices[i],
                              Eigen::Array3i(neighbor % 3, neighbor / 3 % 3, neighbor / 9) - 1));
    }
  });
  for (int block_index = 0; block_index < octree.size(); ++block_index) {
    if (storage_indices_[block_index] < 0) continue;
    for (int corner = 0; corner < 8; ++corner)
      mark_required(octree.Find(GetParentWindowBlock(octree.key(block_index), corner)));
    storage_indices_[block_index] = static_cast<int>(block_indices_.size());
    block_indices_.push_back(block_index);
  }
  blocks_.resize(block_indices_.size());
}

void TsdfVolume::Finalize() {
  const auto get_level = [&](int storage_index) {
    return octree_.key(block_indices_[storage_index]).level;
  };
  // Coarse to fine, because each level interpolates from the final values of its parent level.
  for (int end = static_cast<int>(block_indices_.size()), begin = end; end > 0; end = begin) {
    while (begin > 0 && get_level(begin - 1) == get_level(end - 1)) --begin;
    ParallelFor(end - begin, [&](int i) {
      VoxelBlock& voxels = blocks_[begin + i];
      for (int v = 0; v < kVoxelsPerBlock; ++v) voxels.distance[v] /= voxels.weight[v] + 1e-20F;
      InterpolateFromParentLevel(block_indices_[begin + i]);
    });
  }
}

void TsdfVolume::InterpolateFromParentLevel(int block_index) {
  // The window holds the parent-level voxels that cover this block, with a margin of one voxel.
  constexpr int kWindowSize = kVoxelBlockSize / 2 + 2;
  float parent_distances[kWindowSize][kWindowSize][kWindowSize] = {};
  float parent_mask[kWindowSize][kWindowSize][kWindowSize] = {};
  for (int corner = 0; corner < 8; ++corner) {
    const BlockKey parent_key = GetParentWindowBlock(octree_.key(block_index), corner);
    const std::optional<int> parent_index = octree_.Find(parent_key);
    if (!parent_index) continue;
    const VoxelBlock& parent = block(*parent_index);
    const Eigen::Array3i offset =
        GetParentWindowOrigin(octree_.key(block_index)) - parent_key.position() * kVoxelBlockSize;
    const Eigen::Array3i begin = (-offset).max(0);
    const Eigen::Array3i end = (kVoxelBlockSize - offset).min(kWindowSize);
    for (int z = begin.z(); z < end.z(); ++z) {
      for (int y = begin.y(); y < end.y(); ++y) {
        for (int x = begin.x(); x < end.x(); ++x) {
          const int voxel_index = GetVoxelIndex(offset + Eigen::Array3i(x, y, z));
          parent_distances[z][y][x] = parent.distance[voxel_index];
          parent_mask[z][y][x] = parent.weight[voxel_index] > 0 ? 1 : 0;
        }
      }
    }
  }
  VoxelBlock& voxels = block(block_index);
  for (int v = 0; v < kVoxelsPerBlock; ++v) {
    if (voxels.weight[v] > 0) continue;
    const int x = v % kVoxelBlockSize, y = v / kVoxelBlockSize % kVoxelBlockSize,
              z = v / kVoxelBlockSize / kVoxelBlockSize;
    const auto get_linear_weight = [](int coordinate, int tap) {
      return coordinate % 2 == tap ? 0.25F : 0.75F;
    };
    float distance_sum = 0, weight_sum = 0;
    for (int corner = 0; corner < 8; ++corner) {
      const int i = corner & 1, j = corner >> 1 & 1, k = corner >> 2;
      const float weight =
          get_linear_weight(x, i) * get_linear_weight(y, j) * get_linear_weight(z, k);
      distance_sum += weight * parent_distances[(z + 1) / 2 + k][(y + 1) / 2 + j][(x + 1) / 2 + i];
      weight_sum += weight * parent_mask[(z + 1) / 2 + k][(y + 1) / 2 + j][(x + 1) / 2 + i];
    }
    if (weight_sum < 0.4F) continue;
    voxels.distance[v] = 2 * distance_sum / weight_sum;
    voxels.weight[v] = weight_sum;
  }
}

}  // namespace relievo

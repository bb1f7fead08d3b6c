#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>

#include "relievo/core/progress.h"
#include "relievo/io/quantized_cloud.h"

// An octree with additive levels of detail, in which each point is in exactly one node. A node that
// has children is divided into 128^3 cells. Together with its ancestors, it has one point in each
// occupied cell.
namespace relievo {

struct OctreeKey {
  auto operator<=>(const OctreeKey&) const = default;
  // Bits 0, 1 and 2 of `child_index` select the upper half in x, y and z.
  OctreeKey GetChild(unsigned child_index) const {
    return {depth + 1,
            {2 * index[0] + (child_index & 1), 2 * index[1] + (child_index >> 1 & 1),
             2 * index[2] + (child_index >> 2)}};
  }

  int depth = 0;
  std::array<uint32_t, 3> index = {};
};

// The root's cube, in the integer coordinates of a cloud.
struct OctreeCube {
  static constexpr int kCellCountLog2 = 7;

  explicit OctreeCube(const Eigen::AlignedBox3i& bounds);
  double GetCellSize(int depth) const;

  Eigen::Vector3i min_corner;
  int size_log2;
};

using OctreeNodeCallback = std::function<void(const OctreeKey&, std::span<const QuantizedPoint>)>;

// Calls `callback` concurrently, once for each node and after those of its children. A node may
// have no points. The nodes and the order of their points depend only on the set of points. Points
// that exceed `memory_budget_bytes` are partitioned in a temporary file in `scratch_directory`.
void BuildPointOctree(const QuantizedCloud& cloud, size_t memory_budget_bytes,
                      const Path& scratch_directory, const OctreeNodeCallback& callback,
                      Progress& progress);

}  // namespace relievo

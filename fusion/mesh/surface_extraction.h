#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "fusion/mesh/tsdf_volume.h"
#include "relievo/core/surface.h"

namespace relievo {

// Marching cubes on the dual grid of an octree (Schaefer and Warren 2004). A dual cube connects the
// centers of the eight leaf voxels around a grid corner. At a level transition some of them
// coincide, so the surface has no cracks.
class SurfaceExtractor {
 public:
  // Identifies a vertex by the IDs of the inside and the outside leaf voxel of its dual edge.
  using DualEdgeKey = std::array<uint64_t, 2>;

  // Vertex positions are relative to `origin`.
  explicit SurfaceExtractor(const Eigen::Vector3d& origin) : origin_(origin) {}

  // Extracts the surface in `region_block_indices` from `volume`, which must be finalized.
  void ExtractRegion(const TsdfVolume& volume, std::span<const int> region_block_indices);

  // Welds the duplicate vertices of all extracted blocks and returns the mesh, without colors.
  Mesh MergeBlockMeshes() &&;

 private:
  Eigen::Vector3d origin_;
  Mesh mesh_;
  // The key and index of each vertex that may have a duplicate.
  std::vector<std::pair<DualEdgeKey, uint32_t>> weld_candidates_;
};

}  // namespace relievo

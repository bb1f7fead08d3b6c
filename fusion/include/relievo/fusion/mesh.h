#pragma once

#include <cstddef>

#include "relievo/core/progress.h"
#include "relievo/core/surface.h"
#include "relievo/core/view_source.h"
#include "relievo/fusion/convex_region.h"

namespace relievo {

struct MeshOptions {
  // Voxel edge length, in pixel footprints (depth / focal length) of the nearest view.
  double voxel_size_footprints = 2;
  // The mesh is cropped to this region. Depths outside it still give free space.
  ConvexRegion region;
  // If true, keeps only the connected component at the image centers, and fills all of its holes.
  bool is_watertight = false;
  // The TSDF is integrated in regions that fit in this budget, which does not change the result.
  // The voxel size increases if the mesh itself would exceed the budget.
  size_t memory_budget_bytes = size_t{1} << 40;
};

// Integrates the filtered depth maps of `source` into a truncated signed distance field (TSDF)
// whose voxel size follows the pixel footprint. Returns a manifold mesh relative to `origin`, with
// vertex colors and with its interpolated vertices flagged.
Mesh BuildMesh(const ViewSource& source, const Eigen::Vector3d& origin, Progress& progress,
               const MeshOptions& options = {});

}  // namespace relievo

#pragma once

#include <Eigen/Geometry>
#include <optional>
#include <vector>

#include "pipeline/runtime/cache_key.h"
#include "pipeline/stages/run_context.h"
#include "relievo/core/map_grid.h"
#include "relievo/fusion/convex_region.h"

namespace relievo {

// The region of interest of a run. By default, it is the whole scene.
struct RoiSelection {
  // Unlike the subject's, the box of `--roi` also crops the cloud.
  bool is_explicit = false;
  std::optional<Eigen::AlignedBox3d> output_box;  // In output coordinates.
  ConvexRegion region;
  double rotation_deg = 0;  // Of `output_box`, about the vertical through its center.
};

// Applies `--roi`, and logs the result.
RoiSelection SelectRoi(const MeshStageOptions& options, const Georeference& georeference,
                       const SparseModel& model, const UndistortedViews& filtered_depth,
                       size_t memory_budget_bytes, Progress& progress);
// Sets `context.roi`, unless it is set.
void SelectRoi(RunContext& context);

// Returns the region of the box of `--roi`, or the whole space if there is none.
ConvexRegion GetCloudRegion(const RunContext& context);

// Returns the points of one view of `context.cloud` that are in `region`.
std::vector<CloudPoint> ReadCroppedChunk(const RunContext& context, const ConvexRegion& region,
                                         int view_index);

// Intersects `boundary`, which is in map space and empty for no clipping, with the outline of the
// box of `--roi` from above. Throws if nothing remains.
std::vector<PolygonRing> ClipBoundaryToRoi(const RunContext& context,
                                           std::vector<PolygonRing> boundary);

// Returns the bounding rectangle, in `plane_frame`, of the dense points in the box of `--roi`.
// Returns nothing if there is no box.
std::vector<PolygonRing> ComputeOrthophotoBoundary(const RunContext& context,
                                                   const MapFrame& plane_frame);

// Adds nothing for the whole space.
CacheKey AddRegionToKey(CacheKey key, const ConvexRegion& region);

}  // namespace relievo

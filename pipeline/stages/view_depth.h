#pragma once

#include "pipeline/stages/undistorted_views.h"
#include "relievo/mvs/depth_estimator.h"
#include "relievo/mvs/depth_probe.h"

// The steps from views to filtered depth maps, wherever those are stored.
namespace relievo {

// The peak memory for filtering, reconciling or fusing one view.
inline constexpr size_t kFusionBytesPerPixel = 80;

DepthResolution GetDepthResolution(const UndistortedView& view, int pyramid_level);

DepthMap EstimateViewDepth(const DepthEstimator& estimator, const UndistortedViews& views,
                           int view_index, const ViewSelection& selection, int pyramid_level = 0);

using ProbeDepthLoader = std::function<DepthMap(size_t probe_index)>;
// Calls `EstimateViewDepth` for each probe, with `MakeProbeDepthOptions`.
using ProbeRunner = std::function<ProbeDepthLoader(std::span<const DepthProbe>)>;

// Throws if no two views overlap.
std::vector<ViewSelection> SelectViews(const SparseModel& model, const UndistortedViews& views,
                                       const ProbeRunner& run_probes);

void ReportImagesWithoutDepth(const UndistortedViews& views,
                              std::span<const ViewSelection> selections, Progress& progress);

DepthMap FilterViewDepth(const UndistortedViews& raw_depth, int view_index,
                         const ViewSelection& selection);

// Returns, for each view, the views to reconcile its depth map with.
std::vector<std::vector<int>> ListOverlappingViews(const UndistortedViews& views,
                                                   std::span<const ViewSelection> selections);

// Throws if the cloud of `views` has almost no points.
void CheckFusedPointCount(size_t point_count, const ViewSource& views);

}  // namespace relievo

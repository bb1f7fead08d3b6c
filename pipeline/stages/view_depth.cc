#include "pipeline/stages/view_depth.h"

#include "relievo/core/error.h"
#include "relievo/core/text.h"
#include "relievo/fusion/consistency.h"
#include "relievo/fusion/reconciliation.h"
#include "relievo/mvs/textureless_planes.h"

namespace relievo {
namespace {

LazyColorView MakeLazyView(const UndistortedViews& views, int view_index) {
  return {views[view_index].view, views[view_index].GetColorKey().digest(),
          [&views, view_index] { return views.ReadColorImage(view_index); }};
}

}  // namespace

DepthResolution GetDepthResolution(const UndistortedView& view, int pyramid_level) {
  return {pyramid_level, pyramid_level == 0 && view.is_swept_at_half_resolution};
}

DepthMap EstimateViewDepth(const DepthEstimator& estimator, const UndistortedViews& views,
                           int view_index, const ViewSelection& selection, int pyramid_level) {
  const std::span<const int> source_indices = GetMatchedSourceIndices(selection);
  std::vector<LazyColorView> lazy_views = {MakeLazyView(views, view_index)};
  for (const int source_index : source_indices)
    lazy_views.push_back(MakeLazyView(views, source_index));
  DepthMap depth_map =
      estimator.EstimateDepth(lazy_views, selection.inverse_depth_range,
                              GetDepthResolution(views[view_index], pyramid_level));
  if (pyramid_level == 0) {
    FillTexturelessPlanes(views, view_index, source_indices, depth_map);
    ClearMaskedPixels(views.ReadMask(view_index), depth_map);
  }
  return depth_map;
}

std::vector<ViewSelection> SelectViews(const SparseModel& model, const UndistortedViews& views,
                                       const ProbeRunner& run_probes) {
  std::vector<TiePoint> tie_points = ExtractTiePoints(model, views.GetViews(), views.GetImageIds());
  const std::vector<DepthProbe> probes = PlanDepthProbes(views.GetViews(), tie_points);
  const ProbeDepthLoader load_probe_depth = run_probes(probes);
  std::vector<ViewSelection> selections = SelectSourceViews(views.GetViews(), tie_points);
  for (size_t i = 0; i < probes.size(); ++i)
    tie_points.append_range(SampleTiePoints(views.GetViews(), probes[i], load_probe_depth(i)));
  // The many unverified points of the probes would outweigh the tie points of the other views.
  if (!probes.empty()) {
    const std::vector<ViewSelection> probed_selections =
        SelectSourceViews(views.GetViews(), tie_points);
    for (const DepthProbe& probe : probes)
      selections[probe.view_index] = probed_selections[probe.view_index];
  }
  CheckViewsOverlap(selections);
  return selections;
}

void ReportImagesWithoutDepth(const UndistortedViews& views,
                              std::span<const ViewSelection> selections, Progress& progress) {
  constexpr VerdictThresholds kThresholds{0.05, 0.35};
  std::vector<bool> has_source(views.size());  // By the first view index of each image.
  for (int view_index = 0; view_index < views.size(); ++view_index) {
    if (!selections[view_index].source_indices.empty())
      has_source[views.GetFirstViewIndex(view_index)] = true;
  }
  std::vector<std::string> names;
  for (int view_index = 0; view_index < views.size(); ++view_index) {
    if (!has_source[view_index] && views.GetFirstViewIndex(view_index) == view_index)
      names.push_back(views[view_index].image.name);
  }
  const int image_count = views.image_count();
  if (names.empty()) return;
  const double fraction = static_cast<double>(names.size()) / image_count;
  const std::string description =
      std::format("{} of {} images have no depth map, since no other image overlaps them: {}",
                  names.size(), image_count, SummarizeNames(names));
  if (fraction <= kThresholds.max_good) return progress.LogWarning(description);
  progress.ReportFinding({"images_without_depth", kThresholds.Classify(fraction),
                          std::format("{} (limit {:.0f}%). Add images that overlap them.",
                                      description, 100 * kThresholds.max_good),
                          fraction, kThresholds.max_good});
}

DepthMap FilterViewDepth(const UndistortedViews& raw_depth, int view_index,
                         const ViewSelection& selection) {
  const int sweep_pixel_size_px = raw_depth[view_index].is_swept_at_half_resolution ? 2 : 1;
  return FilterDepthMap(raw_depth, view_index, selection.source_indices, sweep_pixel_size_px);
}

std::vector<std::vector<int>> ListOverlappingViews(const UndistortedViews& views,
                                                   std::span<const ViewSelection> selections) {
  std::vector<std::vector<int>> source_views;
  for (int view_index = 0; view_index < views.size(); ++view_index) {
    std::vector<int>& indices = source_views.emplace_back(selections[view_index].source_indices);
    // The views of one image overlap too.
    for (int i = views.GetFirstViewIndex(view_index); i < view_index; ++i) indices.push_back(i);
  }
  return FindOverlappingViews(source_views);
}

void CheckFusedPointCount(size_t point_count, const ViewSource& views) {
  // Even unrelated images have a few consistent depths by chance.
  if (point_count > views.max_pixel_count() / 100) return;
  throw Error(
      "only {} points are consistent between two views: the images overlap too little, lack "
      "texture, or do not belong to these cameras",
      point_count);
}

}  // namespace relievo

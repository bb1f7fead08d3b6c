#include "relievo/fusion/reconciliation.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

#include "fusion/points/edge_artifact_filter.h"
#include "fusion/points/reconciliation_sums.h"
#include "fusion/points/speckle_filter.h"

namespace relievo {
namespace {

// A candidate is a raw depth that the consistency check rejected.
constexpr uint8_t kCandidateViewCount = 1;
constexpr uint8_t kMinUnconfirmedConfidence = 192;

// Calibrates the matcher's confidence on this view. On blurred images, or with inaccurate poses, it
// is high for many wrong depths.
bool IsConfidenceReliable(const PinholeCamera& camera, const DepthMap& raw,
                          const DepthMap& filtered) {
  constexpr size_t kSampleInterval = 7;
  constexpr float kMaxErrorFootprints = 2;
  constexpr float kMinConfirmedFraction = 0.8F;
  const auto relative_tolerance = static_cast<float>(kMaxErrorFootprints / camera.fx);
  float sample_count = 0, confirmed_count = 0;
  for (size_t i = 0; i < raw.depth.size(); i += kSampleInterval) {
    if (raw.confidence[i] < kMinUnconfirmedConfidence) continue;
    ++sample_count;
    if (std::abs(filtered.depth[i] - raw.depth[i]) < relative_tolerance * raw.depth[i])
      ++confirmed_count;
  }
  return confirmed_count > kMinConfirmedFraction * sample_count;
}

void AddCandidates(const DepthMap& raw, DepthMap& depth_map) {
  constexpr uint8_t kCandidateConfidence = 100;  // Also the minimum raw confidence.
  constexpr float kCandidateStddevFootprints = 1.5F;
  for (size_t i = 0; i < raw.depth.size(); ++i) {
    if (depth_map.confidence[i] > 0 || raw.confidence[i] < kCandidateConfidence) continue;
    depth_map.depth[i] = raw.depth[i];
    depth_map.confidence[i] = kCandidateConfidence;
    depth_map.normals[i] = raw.normals[i];
    depth_map.view_count[i] = kCandidateViewCount;
    depth_map.stddev[i] = static_cast<uint16_t>(kCandidateStddevFootprints / kStddevUnit);
  }
}

void ApplyReconciliation(const ReconciliationSums& sums, const DepthMap& raw,
                         bool is_confidence_reliable, DepthMap& depth_map) {
  const int width = depth_map.depth.width();
  depth_map.is_redundant = {width, depth_map.depth.height(), 0};
  Cpu::ForEachPixel(width, depth_map.depth.height(), [&](int x, int y) {
    if (depth_map.confidence(x, y) == 0) return;
    const float support = *sums.support.At(x, y);
    const float conflict = *sums.conflict.At(x, y);
    const bool is_candidate = depth_map.view_count(x, y) == kCandidateViewCount;
    const bool is_only_measurement = *sums.compared_count.At(x, y) == 0 && is_confidence_reliable &&
                                     raw.confidence(x, y) >= kMinUnconfirmedConfidence;
    // A pixel that passed the consistency check supports itself.
    const bool is_supported = is_candidate ? support > 2 * conflict : support + 1 >= 2 * conflict;
    if (!is_supported && !is_only_measurement)
      return depth_map.InvalidatePixel(static_cast<size_t>(y) * width + x);
    if (is_candidate)
      depth_map.view_count(x, y) += std::min(254, static_cast<int>(std::ceil(support)));
    depth_map.depth(x, y) *=
        1 + *sums.relative_depth_correction.At(x, y) / (1 + *sums.inlier_weight.At(x, y));
    depth_map.is_redundant(x, y) = *sums.better_view_count.At(x, y) > 0 ? 1 : 0;
  });
}

}  // namespace

std::vector<std::vector<int>> FindOverlappingViews(std::span<const std::vector<int>> source_views) {
  std::vector<std::set<int>> overlapping_views(source_views.size());
  for (int view_index = 0; view_index < std::ssize(source_views); ++view_index) {
    for (const int source_index : source_views[view_index]) {
      overlapping_views[view_index].insert(source_index);
      overlapping_views[source_index].insert(view_index);
    }
  }
  return std::ranges::to<std::vector<std::vector<int>>>(overlapping_views);
}

DepthMap ReconcileDepthMap(const ViewSource& filtered, int view_index,
                           std::span<const int> overlapping_views, const DepthMap& raw) {
  const std::span<const View> views = filtered.GetViews();
  const View& view = views[view_index];
  DepthMap depth_map = filtered.ReadDepthMap(view_index);
  const bool is_confidence_reliable = IsConfidenceReliable(view.camera, raw, depth_map);
  AddCandidates(raw, depth_map);
  ReconciliationSums sums(view.camera);
  for (const int other_index : overlapping_views) {
    sums.AddView(view, depth_map, views[other_index], filtered.ReadDepthMap(other_index),
                 other_index < view_index);
  }
  ApplyReconciliation(sums, raw, is_confidence_reliable, depth_map);
  RemoveEdgeArtifacts(filtered.ReadColorImage(view_index), depth_map);
  RemoveDepthSpeckles(view.camera, kMinSurfacePixelCount, depth_map);
  return depth_map;
}

}  // namespace relievo

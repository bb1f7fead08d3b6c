#include "relievo/fusion/point_visibility.h"

#include <algorithm>
#include <cmath>

#include "relievo/core/parallel.h"
#include "relievo/fusion/consistency.h"

namespace relievo {

std::vector<std::vector<uint32_t>> ComputePointVisibility(const ViewSource& source, int view_index,
                                                          std::span<const int> source_views,
                                                          std::span<const CloudPoint> points,
                                                          const Eigen::Vector3d& origin) {
  std::vector<Image<float>> source_depths;
  for (const int source_index : source_views)
    source_depths.push_back(source.ReadDepthChannel(source_index));
  constexpr size_t kBatchSize = 8192;
  std::vector<std::vector<uint32_t>> batches((points.size() + kBatchSize - 1) / kBatchSize);
  const auto append_visibility_list = [&](const CloudPoint& point, std::vector<uint32_t>& batch) {
    const size_t view_count_offset = batch.size();
    batch.insert(batch.end(), {1, static_cast<uint32_t>(view_index)});
    for (size_t i = 0; i < source_views.size(); ++i) {
      const auto& [camera, cam_from_world] = source.GetViews()[source_views[i]];
      const Eigen::Vector3d point_in_cam =
          cam_from_world * (origin + Eigen::Vector3f(point.position.data()).cast<double>()).eval();
      if (!camera.IsInFrustum(point_in_cam)) continue;
      const Eigen::Vector2i pixel = camera.Project(point_in_cam).cast<int>();
      const double tolerance = std::max(
          2 * kConsistencyThresholdFootprints * point_in_cam.z() / camera.fx, 3.0 * point.stddev);
      if (std::abs(source_depths[i](pixel.x(), pixel.y()) - point_in_cam.z()) > tolerance) continue;
      batch.push_back(source_views[i]);
      ++batch[view_count_offset];
    }
  };
  ParallelFor(static_cast<int>(batches.size()), [&](int batch_index) {
    const size_t end = std::min(points.size(), (batch_index + 1) * kBatchSize);
    for (size_t i = batch_index * kBatchSize; i < end; ++i)
      append_visibility_list(points[i], batches[batch_index]);
  });
  return batches;
}

}  // namespace relievo

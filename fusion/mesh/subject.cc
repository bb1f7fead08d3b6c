#include "relievo/fusion/subject.h"

#include <algorithm>
#include <array>
#include <map>
#include <numbers>
#include <span>
#include <utility>
#include <vector>

#include "fusion/mesh/camera_orbit.h"
#include "fusion/mesh/orbit_samples.h"
#include "fusion/mesh/support_plane.h"
#include "relievo/core/union_find.h"

namespace relievo {
namespace {

using SampleCluster = std::vector<OrbitSample>;

// Returns the connected components of the grid cells that contain samples.
std::vector<SampleCluster> ClusterSamples(const OrbitSamples& samples) {
  constexpr double kCellSizeSpacings = 1.5;
  const auto get_cell = [&](const OrbitSample& point) {
    const Eigen::Array3d cell =
        ((point.position - samples.points[0].position) / (kCellSizeSpacings * samples.spacing))
            .array()
            .floor();
    return std::array{static_cast<int>(cell.x()), static_cast<int>(cell.y()),
                      static_cast<int>(cell.z())};
  };
  std::map<std::array<int, 3>, size_t> index_by_cell;
  std::vector<size_t> cell_indices;
  cell_indices.reserve(samples.points.size());
  for (const OrbitSample& point : samples.points)
    cell_indices.push_back(
        index_by_cell.try_emplace(get_cell(point), index_by_cell.size()).first->second);
  UnionFind components(index_by_cell.size());
  for (const auto& [cell, cell_index] : index_by_cell) {
    for (int i = 0; i < 27 / 2; ++i) {  // One neighbor of each opposite pair.
      const auto neighbor =
          index_by_cell.find({cell[0] + i % 3 - 1, cell[1] + i / 3 % 3 - 1, cell[2] + i / 9 - 1});
      if (neighbor != index_by_cell.end()) components.Union(cell_index, neighbor->second);
    }
  }
  std::vector<SampleCluster> clusters(index_by_cell.size());
  for (size_t i = 0; i < cell_indices.size(); ++i)
    clusters[components.Find(cell_indices[i])].push_back(samples.points[i]);
  std::erase_if(clusters, [](const SampleCluster& cluster) { return cluster.empty(); });
  return clusters;
}

// Returns the fraction of `views` whose frustum contains at least one of `points`.
double ComputeFramingFraction(std::span<const View> views, std::span<const OrbitSample> points) {
  const ptrdiff_t framing_count = std::ranges::count_if(views, [&](const View& view) {
    return std::ranges::any_of(points, [&](const OrbitSample& point) {
      return view.camera.IsInFrustum(view.cam_from_world * point.position);
    });
  });
  return 1.0 * framing_count / views.size();
}

// Returns the clusters at the focus, and those of a comparable size that nearly all views frame.
std::vector<OrbitSample> SelectSubjectSamples(const OrbitSamples& samples,
                                              double min_framing_fraction) {
  constexpr double kMinCentralFraction = 0.05, kMinRelativeSize = 0.02;
  const auto count_central = [](std::span<const OrbitSample> points) {
    return std::ranges::count(points, true, &OrbitSample::is_central);
  };
  const double min_central_count = kMinCentralFraction * count_central(samples.points);
  std::vector<SampleCluster> clusters = ClusterSamples(samples);
  std::vector<OrbitSample> selection;
  for (SampleCluster& cluster : clusters) {
    if (count_central(cluster) > min_central_count)
      selection.append_range(std::exchange(cluster, {}));
  }
  const double min_size = kMinRelativeSize * selection.size();
  for (const SampleCluster& cluster : clusters) {
    if (cluster.size() > min_size &&
        ComputeFramingFraction(samples.views, cluster) >= min_framing_fraction)
      selection.append_range(cluster);
  }
  return selection;
}

// Returns true if `points` cover a part of the image around the focus in most views. Otherwise the
// optical axes merely cross there, as when the cameras look across a room.
bool CoversFocus(std::span<const OrbitSample> points, size_t view_count) {
  constexpr double kMinCentralCount =
      0.1 * std::numbers::pi * kCentralSampleRadius * kCentralSampleRadius;
  std::vector<int> central_counts(view_count);
  for (const OrbitSample& point : points)
    central_counts[point.view_index] += point.is_central ? 1 : 0;
  return 2 * std::ranges::count_if(central_counts,
                                   [](int count) { return count >= kMinCentralCount; }) >
         std::ssize(central_counts);
}

}  // namespace

std::optional<Subject> FindSubject(const ViewSource& source, size_t memory_budget_bytes) {
  constexpr size_t kMaxSampledViewCount = 48;
  constexpr double kMinFramingFraction = 0.9;
  constexpr double kRelativeMargin = 0.1;
  const std::span<const View> views = source.GetViews();
  const std::optional<CameraOrbit> orbit = FitCameraOrbit(views);
  if (!orbit) return std::nullopt;
  std::vector<int> view_indices(std::min(views.size(), kMaxSampledViewCount));
  for (size_t i = 0; i < view_indices.size(); ++i)
    view_indices[i] = static_cast<int>(i * views.size() / view_indices.size());
  OrbitSamples samples = SampleOrbitInterior(source, view_indices, *orbit, memory_budget_bytes);

  Subject subject;
  if (const std::optional<SupportPlane> support = FindSupportPlane(samples)) {
    subject.support_plane = support->plane;
    // A support that the images frame stays within the bounds.
    std::erase_if(samples.points, [&](const OrbitSample& point) {
      return support->is_truncated && support->plane.signedDistance(point.position) < 0;
    });
  }
  const std::vector<OrbitSample> points = SelectSubjectSamples(samples, kMinFramingFraction);
  // The images that do not frame the subject were taken for something else.
  if (!CoversFocus(points, samples.views.size()) ||
      ComputeFramingFraction(samples.views, points) < kMinFramingFraction)
    return std::nullopt;
  for (const OrbitSample& point : points) subject.bounds.extend(point.position);
  // The margin holds thin parts that have no samples.
  const double margin = kRelativeMargin * subject.bounds.sizes().maxCoeff() + 2 * samples.spacing;
  subject.bounds.min().array() -= margin;
  subject.bounds.max().array() += margin;
  return subject;
}

}  // namespace relievo

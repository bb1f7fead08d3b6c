#include "sfm/targets/target_tracks.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <map>
#include <ranges>

#include "relievo/core/parallel.h"
#include "relievo/core/statistics.h"

namespace relievo {
namespace {

// The detections that agree with a point.
struct TargetSupport {
  Eigen::Vector3d position = Eigen::Vector3d::Zero();
  std::vector<ViewingRay> rays;  // The seed's comes first.
  double weight = 0;             // The sum of the saliencies, each reduced by its error.
  int view_count = 1;            // The views that contain the point, including the seed's.
};

class TargetTriangulator {
 public:
  explicit TargetTriangulator(std::span<const TargetView> views) : views_(views) {
    for (const TargetView& view : views) is_used_.emplace_back(view.detections.size(), false);
  }

  // Returns the best supported point on the ray of `seed`.
  TargetSupport FindBestSupport(const ViewingRay& seed) const {
    constexpr int kMaxPairedViewCount = 10, kMaxSupportingViewCount = 30;
    const TargetView& view = views_[seed.observation.image_index];
    const auto supporting_views = view.neighbor_indices | std::views::take(kMaxSupportingViewCount);
    const double tolerance_rad =
        2 * view.tolerance_px / view.field_of_view.intrinsics().focal_length_px.x();
    TargetSupport best;
    for (const int other_index : view.neighbor_indices | std::views::take(kMaxPairedViewCount)) {
      const TargetView& other = views_[other_index];
      const Eigen::Vector3d epipolar_normal =
          seed.direction.cross(other.center - view.center).normalized();
      for (const ViewingRay& ray : other.rays) {
        if (std::abs(epipolar_normal.dot(ray.direction)) > tolerance_rad) continue;
        if (GetDetection(ray).kind != GetDetection(seed).kind || !HasParallax(seed, ray)) continue;
        const Eigen::Vector3d position = TriangulateMidpoint(std::array{seed, ray});
        if (!AreSimilarTargets(seed, ray, position)) continue;
        TargetSupport support = CollectSupport(seed, position, supporting_views);
        if (support.rays.size() > 1 && support.weight > best.weight) best = std::move(support);
      }
    }
    return best;
  }

  // Extends `support` to all views, and reserves its detections. Returns nullopt if earlier tracks
  // have taken them.
  std::optional<TargetTrack> CreateTrack(TargetSupport support) {
    const ViewingRay seed = support.rays[0];
    std::erase_if(support.rays, [&](const ViewingRay& ray) { return IsUsed(ray); });
    if (IsUsed(seed) || support.rays.size() < 2) return std::nullopt;
    support = CollectSupport(seed, TriangulateMidpoint(support.rays),
                             std::views::iota(0, static_cast<int>(views_.size())));
    if (std::ranges::none_of(support.rays,
                             [&](const ViewingRay& ray) { return HasParallax(seed, ray); }))
      return std::nullopt;
    TargetTrack track{TriangulateMidpoint(support.rays), {}, GetDetection(seed).kind, -1};
    std::vector<double> radii;
    std::map<int, int> code_counts = {{-1, 0}};
    for (const ViewingRay& ray : support.rays) {
      is_used_[ray.observation.image_index][ray.observation.keypoint_index] = true;
      track.observations.push_back(ray.observation);
      radii.push_back(ComputeRadius(ray, track.position));
      if (const int code = GetDetection(ray).code; code >= 0) ++code_counts[code];
    }
    track.radius = ComputeMedian(std::move(radii));
    track.code =
        std::ranges::max_element(code_counts, {}, &std::pair<const int, int>::second)->first;
    const auto count = static_cast<double>(support.rays.size());
    track.score = support.weight / std::sqrt(count * support.view_count) * (1 - std::exp2(-count));
    return track;
  }

 private:
  static bool HasParallax(const ViewingRay& a, const ViewingRay& b) {
    constexpr double kMinAngleSine = 0.02;
    return a.direction.cross(b.direction).norm() > kMinAngleSine;
  }
  const TargetDetection& GetDetection(const ViewingRay& ray) const {
    return views_[ray.observation.image_index].detections[ray.observation.keypoint_index];
  }
  bool IsUsed(const ViewingRay& ray) const {
    return is_used_[ray.observation.image_index][ray.observation.keypoint_index];
  }
  double ComputeRadius(const ViewingRay& ray, const Eigen::Vector3d& position) const {
    return GetDetection(ray).radius_px *
           views_[ray.observation.image_index].ComputePixelSize(position);
  }
  bool AreSimilarTargets(const ViewingRay& a, const ViewingRay& b,
                         const Eigen::Vector3d& position) const {
    const double ratio = ComputeRadius(a, position) / ComputeRadius(b, position);
    return GetDetection(a).kind == GetDetection(b).kind && ratio > 0.5 && ratio < 2;
  }

  // Returns `seed` and the nearest similar detection to `position` in each of `view_indices`, or
  // nothing if `seed` itself disagrees with `position`.
  TargetSupport CollectSupport(const ViewingRay& seed, const Eigen::Vector3d& position,
                               const auto& view_indices) const {
    const TargetView& seed_view = views_[seed.observation.image_index];
    const std::optional<Eigen::Vector2d> seed_pixel = seed_view.Project(position);
    if (!seed_pixel || (*seed_pixel - GetDetection(seed).pixel).norm() > seed_view.tolerance_px)
      return {};
    TargetSupport support{position, {seed}, GetDetection(seed).saliency};
    for (const int view_index : view_indices) {
      if (view_index == seed.observation.image_index) continue;
      const TargetView& view = views_[view_index];
      const std::optional<Eigen::Vector2d> pixel = view.Project(position);
      if (!pixel) continue;
      ++support.view_count;
      const ViewingRay* nearest = nullptr;
      const double squared_tolerance = view.tolerance_px * view.tolerance_px;
      double min_squared_error = squared_tolerance;
      for (const auto& [detection, ray] : std::views::zip(view.detections, view.rays)) {
        const double squared_error = (detection.pixel - *pixel).squaredNorm();
        if (squared_error < min_squared_error && !IsUsed(ray) &&
            AreSimilarTargets(seed, ray, position)) {
          min_squared_error = squared_error;
          nearest = &ray;
        }
      }
      if (nearest == nullptr) continue;
      support.rays.push_back(*nearest);
      support.weight +=
          GetDetection(*nearest).saliency * (1 - 0.5 * min_squared_error / squared_tolerance);
    }
    return support;
  }

  std::span<const TargetView> views_;
  std::vector<std::vector<bool>> is_used_;
};

}  // namespace

std::vector<TargetTrack> TriangulateTargets(std::span<const TargetView> views, size_t max_count) {
  TargetTriangulator triangulator(views);
  std::vector<const ViewingRay*> seeds;
  for (const TargetView& view : views) {
    for (const ViewingRay& ray : view.rays) seeds.push_back(&ray);
  }
  std::vector<TargetSupport> supports(seeds.size());
  ParallelFor(static_cast<int>(seeds.size()),
              [&](int i) { supports[i] = triangulator.FindBestSupport(*seeds[i]); });
  std::erase_if(supports, [](const TargetSupport& support) { return support.rays.empty(); });
  // Identical targets on an epipolar line also match each other, but fewer views confirm that.
  std::ranges::stable_sort(supports, std::greater(), &TargetSupport::weight);
  std::vector<TargetTrack> tracks;
  for (TargetSupport& support : supports) {
    if (std::optional<TargetTrack> track = triangulator.CreateTrack(std::move(support)))
      tracks.push_back(std::move(*track));
  }
  std::ranges::stable_sort(tracks, std::greater(), &TargetTrack::score);
  // A target that looks different from another distance has several tracks.
  std::vector<TargetTrack> distinct_tracks;
  for (TargetTrack& track : tracks) {
    const auto is_duplicate = [&](const TargetTrack& other) {
      return (other.position - track.position).norm() < std::min(other.radius, 2 * track.radius);
    };
    if (distinct_tracks.size() < max_count && std::ranges::none_of(distinct_tracks, is_duplicate))
      distinct_tracks.push_back(std::move(track));
  }
  return distinct_tracks;
}

}  // namespace relievo

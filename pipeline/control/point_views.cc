#include "pipeline/control/point_views.h"

#include <algorithm>
#include <optional>
#include <utility>

namespace relievo {
namespace {

void AddEpipolarCurve(const PointEvaluation& point, PointView& view) {
  constexpr int kStepCount = 12;
  constexpr double kRelativeDistanceStddev = 0.02;
  for (int step = -kStepCount; step <= kStepCount; ++step) {
    const std::optional<Eigen::Vector2d> pixel =
        view.image->ProjectPoint(point.position + step * kRelativeDistanceStddev * point.mark_ray);
    // The second condition ends the curve at the seam of a panorama.
    if (!pixel || (*pixel - view.pixel).norm() > view.image->size.width / 2.0) continue;
    view.epipolar_curve.push_back(*pixel);
    if (step == 1) view.stddev_px = (*pixel - view.pixel).norm();
  }
}

// Prefers a high resolution, and then the image's center, where the calibration is best.
double ComputeViewScore(const PointView& view, const Eigen::Vector3d& position) {
  const MarkingImage& image = *view.image;
  const Eigen::Vector2d center(image.size.width / 2.0, image.size.height / 2.0);
  const double centrality = 1 - 0.5 * (view.pixel - center).squaredNorm() / center.squaredNorm();
  return centrality * image.focal_length_px() / (image.cam_from_world * position).norm();
}

}  // namespace

std::vector<PointView> PredictPointViews(const MarkingScene& scene, const PointEvaluation& point) {
  constexpr double kMinOcclusionRatio = 1.1;
  std::vector<PointView> views;
  if (point.source == PointEvaluation::Source::kNone) return views;
  for (const MarkingImage& image : scene.images()) {
    const std::optional<Eigen::Vector2d> pixel = image.ProjectIntoRaster(point.position);
    if (!pixel) continue;
    const Eigen::Vector3d center = image.cam_from_world.Center();
    const double distance = (point.position - center).norm();
    const double surface_distance =
        scene.IntersectSurface(image, {center, (point.position - center) / distance})
            .value_or(distance);
    PointView& view =
        views.emplace_back(&image, *pixel, image.focal_length_px() * point.stddev / distance,
                           distance > kMinOcclusionRatio * surface_distance + point.stddev);
    if (point.source == PointEvaluation::Source::kOneMark) AddEpipolarCurve(point, view);
  }
  std::ranges::stable_sort(views, {}, [&](const PointView& view) {
    return std::pair(view.is_occluded, -ComputeViewScore(view, point.position));
  });
  return views;
}

}  // namespace relievo

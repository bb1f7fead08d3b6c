#include "fusion/mesh/camera_orbit.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <numbers>
#include <vector>

#include "relievo/core/statistics.h"

namespace relievo {
namespace {

Eigen::Vector3d GetOpticalAxis(const View& view) {
  return view.cam_from_world.rotation.conjugate() * Eigen::Vector3d::UnitZ();
}

// Returns the offset of `point` from the image center, as a fraction of that of the image border.
double ComputeRelativeImageOffset(const View& view, const Eigen::Vector3d& point) {
  const Eigen::Vector3d point_in_cam = view.cam_from_world * point;
  if (!(point_in_cam.z() > 0)) return INFINITY;
  const Eigen::Array2d size_px(view.camera.width, view.camera.height);
  return (2 * view.camera.Project(point_in_cam).array() / size_px - 1).abs().maxCoeff();
}

// Intersects the optical axes by least squares, with Cauchy weights on the offsets in the images.
Eigen::Vector3d IntersectOpticalAxes(std::span<const View> views) {
  constexpr int kIterationCount = 10;
  constexpr double kLossScale = 0.3, kMaxOffset = 10;
  const Eigen::Vector3d origin = views[0].cam_from_world.Center();
  Eigen::Vector3d focus = origin;
  for (int iteration = 0; iteration < kIterationCount; ++iteration) {
    Eigen::Matrix3d lhs = Eigen::Matrix3d::Zero();
    Eigen::Vector3d rhs = Eigen::Vector3d::Zero();
    for (const View& view : views) {
      const double residual =
          iteration == 0
              ? 0
              : std::min(ComputeRelativeImageOffset(view, focus), kMaxOffset) / kLossScale;
      const Eigen::Vector3d axis = GetOpticalAxis(view);
      const Eigen::Matrix3d projection =
          (Eigen::Matrix3d::Identity() - axis * axis.transpose()) / (1 + residual * residual);
      lhs += projection;
      rhs += projection * (view.cam_from_world.Center() - origin);
    }
    focus = origin + lhs.ldlt().solve(rhs);
  }
  return focus;
}

// The rotation between two cameras of an orbit equals their difference in azimuth, at any pitch.
// The angle between their axes excludes nadir images of opposite headings.
bool AreOnOppositeSides(const View& a, const View& b) {
  constexpr double kMinRotationRad = std::numbers::pi * 150 / 180;
  constexpr double kMinAxisAngleRad = std::numbers::pi * 40 / 180;
  return a.cam_from_world.rotation.angularDistance(b.cam_from_world.rotation) > kMinRotationRad &&
         GetOpticalAxis(a).dot(GetOpticalAxis(b)) < std::cos(kMinAxisAngleRad);
}

}  // namespace

std::optional<CameraOrbit> FitCameraOrbit(std::span<const View> views) {
  constexpr size_t kMinViewCount = 4;
  constexpr double kMaxRelativeOffset = 0.6;
  constexpr double kMinConvergingFraction = 0.7, kMinOpposedFraction = 0.2;
  if (views.size() < kMinViewCount) return std::nullopt;
  const Eigen::Vector3d focus = IntersectOpticalAxes(views);
  std::vector<View> converging_views;
  std::vector<double> distances;
  for (const View& view : views) {
    if (!(ComputeRelativeImageOffset(view, focus) < kMaxRelativeOffset)) continue;
    converging_views.push_back(view);
    distances.push_back((view.cam_from_world * focus).norm());
  }
  const ptrdiff_t opposed_count = std::ranges::count_if(converging_views, [&](const View& a) {
    return std::ranges::any_of(converging_views,
                               [&](const View& b) { return AreOnOppositeSides(a, b); });
  });
  if (converging_views.size() < kMinConvergingFraction * views.size() ||
      opposed_count < kMinOpposedFraction * views.size())
    return std::nullopt;
  return CameraOrbit{focus, ComputeMedian(std::move(distances))};
}

}  // namespace relievo

#include "relievo/core/field_of_view.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <vector>

namespace relievo {
namespace {

// Returns the angle from the optical axis at which the image radius almost stops increasing.
double FindFoldAngle(const CameraIntrinsics& intrinsics) {
  constexpr int kAzimuthCount = 8, kStepCount = 360;
  constexpr double kStepRad = std::numbers::pi / kStepCount;
  constexpr double kMinRelativeSlope = 0.15;
  if (intrinsics.projection == Projection::kEquirectangular) return std::numbers::pi;
  std::array<double, kAzimuthCount> previous_radii{};
  for (int step = 1; step < kStepCount; ++step) {
    for (int i = 0; i < kAzimuthCount; ++i) {
      const Eigen::Vector2d pixel = intrinsics.ProjectPoint(
          ToDirection(step * kStepRad, 2 * std::numbers::pi * i / kAzimuthCount));
      const double radius =
          (pixel - intrinsics.principal_point_px).cwiseQuotient(intrinsics.focal_length_px).norm();
      if (!(radius - previous_radii[i] > kMinRelativeSlope * kStepRad))
        return (step - 1) * kStepRad;
      previous_radii[i] = radius;
    }
  }
  return std::numbers::pi;
}

}  // namespace

FieldOfView::FieldOfView(const Camera& camera, double max_off_axis_rad)
    : intrinsics_(GetIntrinsics(camera)),
      size_px_(camera.width, camera.height),
      min_cosine_(std::cos(std::min(max_off_axis_rad, FindFoldAngle(intrinsics_)))) {}

bool FieldOfView::ContainsPixel(const Eigen::Vector2d& pixel) const {
  constexpr double kTolerancePx = 1e-6;  // For the seam and the poles of a full sphere.
  return (pixel.array() >= -kTolerancePx).all() && (pixel.array() <= size_px_ + kTolerancePx).all();
}

double DetectImageCircle(const ColorImage& image, const Camera& camera) {
  // The area outside the circle has noise and flare, and limited-range video has black at 16.
  constexpr int kMaxBlackLevel = 32;
  constexpr double kMinLitFraction = 0.25;
  // A smaller circle is more likely a dark scene than a lens.
  constexpr double kMinRadiusPerShortSide = 0.35;
  // The edge of the circle is blurred, and not exactly centered on the principal point.
  constexpr double kMarginFraction = 0.015;
  const CameraIntrinsics intrinsics =
      GetIntrinsics(ResizeCamera(camera, image.width(), image.height()));
  if (intrinsics.projection == Projection::kEquirectangular) return std::numbers::pi;
  const Eigen::Array2d aspect = intrinsics.focal_length_px.x() / intrinsics.focal_length_px.array();
  // Counts the pixels in rings around the principal point, 1 px wide.
  const int ring_count = image.width() + image.height();
  std::vector<int> pixel_counts(ring_count), lit_counts(ring_count);
  for (int y = 0; y < image.height(); ++y) {
    for (int x = 0; x < image.width(); ++x) {
      const Eigen::Array2d offset_px =
          Eigen::Array2d(x + 0.5, y + 0.5) - intrinsics.principal_point_px.array();
      const auto ring =
          static_cast<int>(std::min((offset_px * aspect).matrix().norm(), ring_count - 1.0));
      const Color color = image(x, y);
      ++pixel_counts[ring];
      lit_counts[ring] += std::max({color.r, color.g, color.b}) > kMaxBlackLevel ? 1 : 0;
    }
  }
  int radius_px = ring_count - 1, black_count = 0;
  for (; radius_px > 0 && lit_counts[radius_px] <= kMinLitFraction * pixel_counts[radius_px];
       --radius_px)
    black_count += pixel_counts[radius_px];
  if (black_count == 0 ||
      radius_px < kMinRadiusPerShortSide * std::min(image.width(), image.height()))
    return std::numbers::pi;
  const std::optional<Eigen::Vector3d> bearing =
      ComputeBearing(intrinsics, intrinsics.principal_point_px +
                                     Eigen::Vector2d((1 - kMarginFraction) * radius_px, 0));
  return bearing ? std::acos(bearing->z()) : std::numbers::pi;
}

}  // namespace relievo

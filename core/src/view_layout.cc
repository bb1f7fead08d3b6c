#include "relievo/core/view_layout.h"

#include <algorithm>
#include <bitset>
#include <cmath>
#include <optional>
#include <ranges>
#include <span>

#include "relievo/core/undistort.h"

namespace relievo {
namespace {

constexpr int kSamplesPerCubeEdge = 40;
constexpr size_t kSphereSampleCount = size_t{6} * kSamplesPerCubeEdge * kSamplesPerCubeEdge;
constexpr double kSampleSpacingRad = std::numbers::pi / 2 / kSamplesPerCubeEdge;
constexpr int kPixelGridSize = 32;

// A view before its resolution is selected.
struct ViewWindow {
  Eigen::Quaterniond view_from_cam;
  Eigen::Array2d half_size;  // In normalized image coordinates.

  double area() const { return 4 * half_size.prod(); }
};

// Returns the rotation that turns `axis` into the z axis without roll.
Eigen::Quaterniond ComputeRotationToAxis(const Eigen::Vector3d& axis) {
  if (axis.normalized().z() < -0.999)
    return Eigen::Quaterniond::FromTwoVectors(Eigen::Vector3d(-axis.x(), axis.y(), -axis.z()),
                                              Eigen::Vector3d::UnitZ()) *
           Eigen::Quaterniond(0, 0, 1, 0);
  return Eigen::Quaterniond::FromTwoVectors(axis, Eigen::Vector3d::UnitZ());
}

std::vector<Eigen::Vector3d> GetCubeAxes() {
  return {{0, 0, 1}, {1, 0, 0}, {0, 0, -1}, {-1, 0, 0}, {0, -1, 0}, {0, 1, 0}};
}

// Returns the unit vectors of an equiangular cube map that are in `field_of_view`.
std::vector<Eigen::Vector3d> SampleDirections(const FieldOfView& field_of_view,
                                              int samples_per_edge) {
  const auto get_coordinate = [&](int i) {
    return std::tan(std::numbers::pi / 2 * ((i + 0.5) / samples_per_edge - 0.5));
  };
  std::vector<Eigen::Vector3d> directions;
  for (const Eigen::Vector3d& axis : GetCubeAxes()) {
    const Eigen::Quaterniond cam_from_face = ComputeRotationToAxis(axis).conjugate();
    for (int i = 0; i < samples_per_edge * samples_per_edge; ++i) {
      const Eigen::Vector3d ray(get_coordinate(i % samples_per_edge),
                                get_coordinate(i / samples_per_edge), 1);
      if (field_of_view.Contains(cam_from_face * ray))
        directions.push_back(cam_from_face * ray.normalized());
    }
  }
  return directions;
}

// Returns the bearings of those pixels of a regular grid that are in `field_of_view`.
std::vector<Eigen::Vector3d> SamplePixelBearings(const FieldOfView& field_of_view) {
  std::vector<Eigen::Vector3d> bearings;
  for (int y = 0; y < kPixelGridSize; ++y) {
    for (int x = 0; x < kPixelGridSize; ++x) {
      const std::optional<Eigen::Vector3d> bearing =
          ComputeBearing(field_of_view.intrinsics(), Eigen::Array2d(x + 0.5, y + 0.5) *
                                                         field_of_view.size_px() / kPixelGridSize);
      if (bearing && field_of_view.IsWithinMaxAngle(*bearing)) bearings.push_back(*bearing);
    }
  }
  return bearings;
}

// Returns a window near `axis` that contains `directions` with a margin. It is infinite if they
// span too wide an angle.
ViewWindow FitWindow(const Eigen::Vector3d& axis, std::span<const Eigen::Vector3d> directions) {
  // Adjacent views overlap by more than a matching window, and by more than a face of the mesh.
  constexpr double kMarginRad = 4 * kRadiansPerDegree;
  constexpr double kMinCosine = 0.3;
  constexpr int kCenteringStepCount = 2;
  Eigen::Quaterniond view_from_cam = ComputeRotationToAxis(axis);
  for (int step = 0;; ++step) {
    const Eigen::Matrix3d rotation = view_from_cam.toRotationMatrix();
    Eigen::AlignedBox2d bounds;
    for (const Eigen::Vector3d& direction : directions) {
      const Eigen::Vector3d ray = rotation * direction;
      if (ray.z() < kMinCosine) return {view_from_cam, Eigen::Array2d::Constant(INFINITY)};
      bounds.extend(ray.hnormalized());
    }
    const Eigen::Array2d min_rad = bounds.min().array().atan(),
                         max_rad = bounds.max().array().atan();
    if (step == kCenteringStepCount)
      return {view_from_cam, (max_rad.max(-min_rad) + kMarginRad).tan()};
    view_from_cam = ComputeRotationToAxis(((min_rad + max_rad) / 2).tan().matrix().homogeneous()) *
                    view_from_cam;
  }
}

// Assigns each of `directions` to the nearest of `axes`, and fits a window to each group.
std::vector<ViewWindow> FitWindows(std::span<const Eigen::Vector3d> axes,
                                   std::span<const Eigen::Vector3d> directions) {
  std::vector<std::vector<Eigen::Vector3d>> groups(axes.size());
  for (const Eigen::Vector3d& direction : directions) {
    const auto nearest_axis = std::ranges::max_element(
        axes, {}, [&](const Eigen::Vector3d& axis) { return axis.dot(direction); });
    groups[nearest_axis - axes.begin()].push_back(direction);
  }
  std::vector<ViewWindow> windows;
  for (const auto& [axis, group] : std::views::zip(axes, groups)) {
    if (!group.empty()) windows.push_back(FitWindow(axis, group));
  }
  return windows;
}

double SumAreas(std::span<const ViewWindow> windows) {
  double area = 0;
  for (const ViewWindow& window : windows) area += window.area();
  return area;
}

// Returns the cheapest of a cube map and the grids of up to 3x3 views.
std::vector<ViewWindow> SelectCoveringWindows(std::span<const Eigen::Vector3d> directions) {
  constexpr int kMaxGridSize = 3;
  // In units of normalized area. Each further view divides the overlap between two images.
  constexpr double kCostPerView = 1;
  const auto compute_cost = [](std::span<const ViewWindow> windows) {
    return SumAreas(windows) + kCostPerView * static_cast<double>(windows.size());
  };
  std::vector<ViewWindow> best_windows = FitWindows(GetCubeAxes(), directions);
  if (directions.size() == kSphereSampleCount) return best_windows;
  Eigen::AlignedBox2d bounds_rad;  // In the equidistant projection.
  for (const Eigen::Vector3d& direction : directions)
    bounds_rad.extend(std::acos(direction.z()) * direction.head<2>().normalized());
  for (int row_count = 1; row_count <= kMaxGridSize; ++row_count) {
    for (int column_count = 1; column_count <= kMaxGridSize; ++column_count) {
      std::vector<Eigen::Vector3d> axes;
      for (int i = 0; i < row_count * column_count; ++i) {
        const int row = i / column_count, column = i % column_count;
        const Eigen::Vector2d fraction((column + 0.5) / column_count, (row + 0.5) / row_count);
        const Eigen::Vector2d center = bounds_rad.min() + bounds_rad.sizes().cwiseProduct(fraction);
        axes.push_back(ToDirection(center.norm(), std::atan2(center.y(), center.x())));
      }
      std::vector<ViewWindow> windows = FitWindows(axes, directions);
      if (compute_cost(windows) < compute_cost(best_windows)) best_windows = std::move(windows);
    }
  }
  return best_windows;
}

// Returns unit vectors along the border of `field_of_view`, which is star-shaped around the axis.
std::vector<Eigen::Vector3d> TraceBorder(const FieldOfView& field_of_view) {
  constexpr int kAzimuthCount = 360, kBisectionCount = 14;
  std::vector<Eigen::Vector3d> border;
  for (int i = 0; i < kAzimuthCount; ++i) {
    const double azimuth_rad = 2 * std::numbers::pi * i / kAzimuthCount;
    double off_axis_rad = 0;
    for (int iteration = 1; iteration <= kBisectionCount; ++iteration) {
      const double candidate_rad = off_axis_rad + std::ldexp(std::numbers::pi, -iteration);
      if (field_of_view.Contains(ToDirection(candidate_rad, azimuth_rad)))
        off_axis_rad = candidate_rad;
    }
    border.push_back(ToDirection(off_axis_rad, azimuth_rad));
  }
  return border;
}

struct CandidateWindow {
  ViewWindow window;
  std::bitset<kSphereSampleCount> is_covered;  // By index into the sampled directions.
};

// Appends the largest windows of several widths that have the rotation `view_from_cam` and do not
// cross `border`.
void AddInscribedWindows(const Eigen::Quaterniond& view_from_cam,
                         std::span<const Eigen::Vector3d> border,
                         std::span<const Eigen::Vector3d> directions,
                         std::vector<CandidateWindow>& candidates) {
  constexpr double kMaxHalfSize = 1.1, kMinHalfSize = 0.1, kWidthRatio = 0.85;
  const Eigen::Matrix3d rotation = view_from_cam.toRotationMatrix();
  const auto project_all = [&](std::span<const Eigen::Vector3d> points) {
    std::vector<std::pair<size_t, Eigen::Array2d>> offsets;
    for (size_t i = 0; i < points.size(); ++i) {
      const Eigen::Vector3d ray = rotation * points[i];
      if (ray.head<2>().cwiseAbs().maxCoeff() < kMaxHalfSize * ray.z())
        offsets.emplace_back(i, ray.hnormalized().cwiseAbs());
    }
    return offsets;
  };
  const auto border_offsets = project_all(border), sample_offsets = project_all(directions);
  Eigen::Array2d half_size(kMaxHalfSize, 0);
  for (; half_size.x() > kMinHalfSize; half_size.x() *= kWidthRatio) {
    double half_height = kMaxHalfSize;
    for (const auto& [index, offset] : border_offsets) {
      // The tolerance exceeds the spacing of the border's samples.
      if (offset.x() < half_size.x() + kSampleSpacingRad / 2)
        half_height = std::min(half_height, offset.y());
    }
    if (half_height < kMinHalfSize || half_height <= half_size.y()) continue;
    half_size.y() = half_height;
    CandidateWindow& candidate = candidates.emplace_back(ViewWindow{view_from_cam, half_size});
    // Without the margin, adjacent windows could leave a gap between two samples.
    const Eigen::Array2d inner_half_size = (half_size.atan() - kSampleSpacingRad / 2).tan();
    for (const auto& [index, offset] : sample_offsets)
      candidate.is_covered[index] = (offset < inner_half_size).all();
  }
}

// Greedy weighted set cover of `directions`. Each selected window is then rotated to a local
// optimum.
std::vector<ViewWindow> SelectInscribedWindows(const FieldOfView& field_of_view,
                                               std::span<const Eigen::Vector3d> directions) {
  constexpr int kAxesPerCubeEdge = 11, kStepSizeCount = 4;
  constexpr double kCostPerView = 2, kMinGainFraction = 0.003;
  const std::vector<Eigen::Vector3d> border = TraceBorder(field_of_view);
  std::vector<CandidateWindow> candidates;
  for (const Eigen::Vector3d& axis : SampleDirections(field_of_view, kAxesPerCubeEdge)) {
    // Aligned with a rectangular border, and with a circular one.
    for (const double roll_rad : {0.0, -std::atan2(axis.y(), axis.x())}) {
      AddInscribedWindows(Eigen::AngleAxisd(std::remainder(roll_rad, std::numbers::pi / 2),
                                            Eigen::Vector3d::UnitZ()) *
                              ComputeRotationToAxis(axis),
                          border, directions, candidates);
    }
  }
  auto is_uncovered = ~std::bitset<kSphereSampleCount>();
  const auto count_gain = [&](const CandidateWindow& candidate) {
    return static_cast<double>((candidate.is_covered & is_uncovered).count());
  };
  const auto compute_score = [&](const CandidateWindow& candidate) {
    return count_gain(candidate) / (candidate.window.area() + kCostPerView);
  };
  std::vector<ViewWindow> windows;
  while (!candidates.empty()) {
    CandidateWindow best = std::ranges::max(candidates, {}, compute_score);
    for (int level = 0; level < kStepSizeCount;) {
      const double previous_score = compute_score(best);
      std::vector<CandidateWindow> neighbors = {best};
      for (const Eigen::Vector3d& axis : GetCubeAxes()) {
        AddInscribedWindows(Eigen::AngleAxisd(std::ldexp(2 * kSampleSpacingRad, -level), axis) *
                                best.window.view_from_cam,
                            border, directions, neighbors);
      }
      best = std::ranges::max(neighbors, {}, compute_score);
      if (compute_score(best) <= previous_score) ++level;
    }
    if (count_gain(best) < kMinGainFraction * static_cast<double>(directions.size())) break;
    windows.push_back(best.window);
    is_uncovered &= ~best.is_covered;
  }
  return windows;
}

// Gives `windows` one focal length, at which they have `pixel_count_ratio` times as many pixels as
// `field_of_view`.
std::vector<RotatedPinhole> ToRotatedPinholes(std::span<const ViewWindow> windows,
                                              const FieldOfView& field_of_view,
                                              double pixel_count_ratio) {
  const double pixel_count = field_of_view.size_px().prod() *
                             static_cast<double>(SamplePixelBearings(field_of_view).size()) /
                             (kPixelGridSize * kPixelGridSize);
  const double focal_length_px = std::sqrt(pixel_count_ratio * pixel_count / SumAreas(windows));
  std::vector<RotatedPinhole> pinholes;
  for (const ViewWindow& window : windows) {
    const Eigen::Array2i size_px = (2 * focal_length_px * window.half_size).cast<int>().max(1);
    pinholes.push_back({{size_px.x(), size_px.y(), focal_length_px, focal_length_px,
                         size_px.x() / 2.0, size_px.y() / 2.0},
                        window.view_from_cam});
  }
  return pinholes;
}

// The views overlap, and oversample their corners. These ratios keep the resolution at their
// centers close to that of the original.
constexpr double kCoveringPixelCountRatio = 1.3, kInscribedPixelCountRatio = 1.5;

}  // namespace

bool IsWideCamera(const Camera& camera) {
  // Every distorted image loses its corners, so a narrow one is not divided for that reason.
  constexpr double kMinWideAngleRad = 55 * kRadiansPerDegree;
  constexpr double kMinRetainedFraction = 0.9;
  if (IsPinhole(GetIntrinsics(camera))) return false;
  const std::vector<Eigen::Vector3d> bearings = SamplePixelBearings(FieldOfView(camera));
  const auto is_wide = [](const Eigen::Vector3d& bearing) {
    return bearing.z() < std::cos(kMinWideAngleRad);
  };
  if (std::ranges::none_of(bearings, is_wide)) return false;
  const PinholeCamera pinhole = ComputeUndistortedCamera(camera, camera.width, camera.height);
  const auto retained_count = std::ranges::count_if(
      bearings, [&](const Eigen::Vector3d& bearing) { return pinhole.IsInFrustum(bearing); });
  return static_cast<double>(retained_count) <
         kMinRetainedFraction * static_cast<double>(bearings.size());
}

std::vector<RotatedPinhole> PlanCoveringViews(const FieldOfView& field_of_view) {
  return ToRotatedPinholes(
      SelectCoveringWindows(SampleDirections(field_of_view, kSamplesPerCubeEdge)), field_of_view,
      kCoveringPixelCountRatio);
}

std::vector<RotatedPinhole> PlanInscribedViews(const FieldOfView& field_of_view) {
  const std::vector<Eigen::Vector3d> directions =
      SampleDirections(field_of_view, kSamplesPerCubeEdge);
  return ToRotatedPinholes(directions.size() == kSphereSampleCount
                               ? SelectCoveringWindows(directions)
                               : SelectInscribedWindows(field_of_view, directions),
                           field_of_view, kInscribedPixelCountRatio);
}

}  // namespace relievo

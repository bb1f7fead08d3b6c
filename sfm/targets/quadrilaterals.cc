#include "sfm/targets/quadrilaterals.h"

#include <Eigen/Geometry>
#include <algorithm>
#include <cmath>
#include <opencv2/imgproc.hpp>
#include <utility>

namespace relievo {
namespace {

// Returns the distance along `normal` from `point` to the edge at which the image brightens, and
// the edge's strength.
std::pair<double, double> LocateRisingEdge(TargetPyramid& pyramid, int level,
                                           const Eigen::Vector2d& point,
                                           const Eigen::Vector2d& normal, double range_px) {
  const double step_px = 0.5 * (1 << level);
  const int step_count = static_cast<int>(std::ceil(range_px / step_px));
  const auto sample = [&](int step) {
    return SamplePyramid(pyramid, level, point + step * step_px * normal);
  };
  double weight_sum = 1e-9, weighted_step_sum = 0;
  float previous = sample(-step_count - 1), current = sample(-step_count);
  for (int step = -step_count; step <= step_count; ++step) {
    const float next = sample(step + 1), rise = std::max(0.0F, next - previous);
    weight_sum += rise * rise;
    weighted_step_sum += rise * rise * step;
    previous = std::exchange(current, next);
  }
  return {step_px * weighted_step_sum / weight_sum, std::sqrt(weight_sum)};
}

// Returns the homogeneous line of the edge near the side from `start` to `end`.
Eigen::Vector3d FitQuadrilateralSide(TargetPyramid& pyramid, int level,
                                     const Eigen::Vector2d& start, const Eigen::Vector2d& end,
                                     double range_px) {
  constexpr int kSampleCount = 16;
  // Blur rounds the corners.
  constexpr double kSampledFraction = 0.75;
  const Eigen::Vector2d middle = (start + end) / 2, half_side = (end - start) / 2;
  const Eigen::Vector2d normal = Eigen::Vector2d(half_side.y(), -half_side.x()).normalized();
  std::array<Eigen::Vector2d, kSampleCount> bases;
  std::array<std::pair<double, double>, kSampleCount> edges;
  for (int i = 0; i < kSampleCount; ++i) {
    bases[i] = {1, kSampledFraction * (2.0 * i / (kSampleCount - 1) - 1)};
    edges[i] = LocateRisingEdge(pyramid, level, middle + bases[i][1] * half_side, normal, range_px);
  }
  // The offset along `normal` is linear in the position. The later rounds use a Cauchy loss.
  Eigen::Vector2d line = Eigen::Vector2d::Zero();
  for (const double loss_scale_px : {1e3, 0.5, 0.25}) {
    Eigen::Matrix2d normal_matrix = Eigen::Matrix2d::Zero();
    Eigen::Vector2d rhs = Eigen::Vector2d::Zero();
    for (int i = 0; i < kSampleCount; ++i) {
      const auto [offset_px, strength] = edges[i];
      const double error = (offset_px - line.dot(bases[i])) / (loss_scale_px * (1 << level));
      const double weight = strength / (1 + error * error);
      normal_matrix += weight * bases[i] * bases[i].transpose();
      rhs += weight * offset_px * bases[i];
    }
    line = normal_matrix.inverse() * rhs;
  }
  const Eigen::Vector2d new_start = start + (line[0] - line[1]) * normal,
                        new_end = end + (line[0] + line[1]) * normal;
  return Eigen::Vector3d(new_start.homogeneous()).cross(Eigen::Vector3d(new_end.homogeneous()));
}

std::optional<Quadrilateral> ApproximateByQuadrilateral(const std::vector<cv::Point>& contour) {
  constexpr double kMinAreaPx = 60, kMinSolidity = 0.6, kMinHullFraction = 0.75;
  // The contour of a hole has the opposite sign.
  const double area_px = -cv::contourArea(contour, /*oriented=*/true);
  if (area_px < kMinAreaPx) return std::nullopt;
  std::vector<cv::Point> hull, polygon;
  cv::convexHull(contour, hull);
  const double hull_area_px = cv::contourArea(hull);
  if (area_px < kMinSolidity * hull_area_px) return std::nullopt;
  cv::approxPolyDP(hull, polygon, 0.05 * cv::arcLength(hull, /*closed=*/true), /*closed=*/true);
  if (polygon.size() != 4) return std::nullopt;
  const double polygon_area_px = cv::contourArea(polygon, /*oriented=*/true);
  if (std::abs(polygon_area_px) < kMinHullFraction * hull_area_px) return std::nullopt;
  if (polygon_area_px < 0) std::ranges::reverse(polygon);
  Quadrilateral corners;
  for (int i = 0; i < 4; ++i) corners[i] = {polygon[i].x + 0.5, polygon[i].y + 0.5};
  const double side_px = ComputeMeanSideLength(corners);
  for (int i = 0; i < 4; ++i) {
    if ((corners[i] - corners[(i + 1) % 4]).norm() < side_px / 2) return std::nullopt;
  }
  return corners;
}

}  // namespace

double ComputeMeanSideLength(const Quadrilateral& corners) {
  double perimeter = 0;
  for (int i = 0; i < 4; ++i) perimeter += (corners[i] - corners[(i + 1) % 4]).norm();
  return perimeter / 4;
}

// Heckbert's closed form.
Eigen::Matrix3d ComputeImageFromSquare(const Quadrilateral& corners) {
  Eigen::Matrix2d sides;
  sides << corners[1] - corners[2], corners[3] - corners[2];
  const Eigen::Vector2d perspective =
      sides.inverse() * (corners[0] - corners[1] + corners[2] - corners[3]);
  Eigen::Matrix3d image_from_square;
  image_from_square << (1 + perspective.x()) * corners[1] - corners[0],
      (1 + perspective.y()) * corners[3] - corners[0], corners[0], perspective.transpose(), 1;
  return image_from_square;
}

std::vector<Quadrilateral> FindDarkQuadrilaterals(const Image<uint8_t>& image, int min_contrast) {
  constexpr int kWindowSizePx = 15;
  const cv::Mat pixels(image.height(), image.width(), CV_8U, const_cast<uint8_t*>(image.begin()));
  cv::Mat is_dark;
  cv::adaptiveThreshold(pixels, is_dark, 1, cv::ADAPTIVE_THRESH_MEAN_C, cv::THRESH_BINARY_INV,
                        kWindowSizePx, min_contrast);
  std::vector<std::vector<cv::Point>> contours;
  cv::findContours(is_dark, contours, cv::RETR_LIST, cv::CHAIN_APPROX_SIMPLE);
  std::vector<Quadrilateral> quadrilaterals;
  for (const std::vector<cv::Point>& contour : contours) {
    if (const std::optional<Quadrilateral> corners = ApproximateByQuadrilateral(contour))
      quadrilaterals.push_back(*corners);
  }
  return quadrilaterals;
}

std::optional<Quadrilateral> RefineQuadrilateral(TargetPyramid& pyramid, Quadrilateral corners) {
  const double side_px = ComputeMeanSideLength(corners);
  for (const double max_level_side_px : {32, 64, 128}) {
    const int level = SelectPyramidLevel(side_px, max_level_side_px);
    const double range_px = std::max(2.0 * (1 << level), side_px / 16);
    std::array<Eigen::Vector3d, 4> lines;
    for (int i = 0; i < 4; ++i)
      lines[i] = FitQuadrilateralSide(pyramid, level, corners[i], corners[(i + 1) % 4], range_px);
    for (int i = 0; i < 4; ++i) {
      const Eigen::Vector2d corner = lines[(i + 3) % 4].cross(lines[i]).hnormalized();
      if (!((corner - corners[i]).norm() < side_px / 3)) return std::nullopt;
      corners[i] = corner;
    }
  }
  return corners;
}

}  // namespace relievo

#include "sfm/features/view_change.h"

#include <Eigen/Geometry>
#include <Eigen/SVD>
#include <algorithm>
#include <cmath>
#include <opencv2/calib3d.hpp>
#include <ranges>
#include <vector>

#include "relievo/core/camera.h"
#include "relievo/core/statistics.h"

namespace relievo {
namespace {

using TrackedPoints = std::vector<cv::Point2f>;

// Above the median, since the dominant plane or a static background may hold most tracks.
constexpr double kParallaxQuantile = 0.8;

std::vector<double> ComputePointDistances(const TrackedPoints& points1,
                                          const TrackedPoints& points2) {
  std::vector<double> distances_px(points1.size());
  for (size_t i = 0; i < points1.size(); ++i) distances_px[i] = cv::norm(points2[i] - points1[i]);
  return distances_px;
}

// Returns the spectral norm of J - I, where J is the Jacobian of `homography` at `point`. This is
// the angle of a rotation in radians, or the relative change of scale.
double ComputeLocalDeformation(const cv::Matx33d& homography, const cv::Point2f& point) {
  const cv::Vec3d mapped = homography * cv::Vec3d(point.x, point.y, 1);
  Eigen::Matrix2d jacobian;
  for (int row = 0; row < 2; ++row) {
    for (int column = 0; column < 2; ++column) {
      jacobian(row, column) =
          (homography(row, column) - homography(2, column) * mapped[row] / mapped[2]) / mapped[2];
    }
  }
  return (jacobian - Eigen::Matrix2d::Identity()).operatorNorm();
}

double ComputePerspectiveViewChange(const TrackedPoints& keyframe_points,
                                    const TrackedPoints& points, int long_side_px) {
  // Both are fractions of the long image side.
  constexpr double kMaxDisplacement = 0.09, kMaxParallax = 0.02;
  // An orbit of 10 degrees shears level ground this much, if the camera looks down by 45 degrees.
  constexpr double kMaxDeformation = 0.25;
  const double displacement =
      ComputeMedian(ComputePointDistances(keyframe_points, points)) / long_side_px;
  const cv::Mat homography = cv::findHomography(keyframe_points, points, cv::LMEDS);
  if (homography.empty()) return displacement / kMaxDisplacement;
  // Parallax is the motion that a homography does not explain.
  TrackedPoints mapped_points;
  cv::perspectiveTransform(keyframe_points, mapped_points, homography);
  const double parallax =
      ComputeQuantile(ComputePointDistances(mapped_points, points), kParallaxQuantile) /
      long_side_px;
  std::vector<double> deformations;
  for (const cv::Point2f& point : keyframe_points)
    deformations.push_back(ComputeLocalDeformation(homography, point));
  return std::max({displacement / kMaxDisplacement, parallax / kMaxParallax,
                   ComputeMedian(deformations) / kMaxDeformation});
}

// A rotation keeps everything in view, so only the motion that it does not explain counts.
double ComputeSphericalViewChange(const TrackedPoints& keyframe_points, const TrackedPoints& points,
                                  ImageSize size) {
  constexpr double kMaxParallaxRad = 5 * M_PI / 180;
  const CameraIntrinsics intrinsics = GetIntrinsics({CameraModel::kEquirectangular,
                                                     size.width,
                                                     size.height,
                                                     {1.0 * size.width, 1.0 * size.height}});
  const auto compute_bearings = [&](const TrackedPoints& pixels) {
    Eigen::Matrix3Xd bearings(3, pixels.size());
    for (const auto& [index, pixel] : std::views::enumerate(pixels)) {
      bearings.col(index) = ComputeBearing(intrinsics, {pixel.x + 0.5, pixel.y + 0.5})
                                .value_or(Eigen::Vector3d::Zero());
    }
    return bearings;
  };
  const Eigen::Matrix3Xd keyframe_bearings = compute_bearings(keyframe_points);
  const Eigen::Matrix3Xd bearings = compute_bearings(points);
  // The least-squares rotation (Kabsch).
  const Eigen::JacobiSVD<Eigen::Matrix3d> svd(bearings * keyframe_bearings.transpose(),
                                              Eigen::ComputeFullU | Eigen::ComputeFullV);
  const Eigen::Vector3d signs(1, 1, (svd.matrixU() * svd.matrixV()).determinant());
  const Eigen::Matrix3d rotation = svd.matrixU() * signs.asDiagonal() * svd.matrixV().transpose();
  const Eigen::VectorXd chords = (bearings - rotation * keyframe_bearings).colwise().norm();
  return ComputeQuantile(std::vector<double>(chords.begin(), chords.end()), kParallaxQuantile) /
         kMaxParallaxRad;
}

}  // namespace

double ComputeViewChange(const TrackPositions& keyframe, const TrackPositions& frame,
                         ImageSize size, bool is_equirectangular) {
  constexpr size_t kMinTrackCount = 12;
  constexpr double kMaxLostFraction = 0.6;
  if (keyframe.size() < kMinTrackCount) return frame.size() < kMinTrackCount ? 0 : INFINITY;
  TrackedPoints keyframe_points, points;
  for (const auto& [track_id, keyframe_point] : keyframe) {
    const auto track = frame.find(track_id);
    if (track == frame.end()) continue;
    keyframe_points.push_back(keyframe_point);
    points.push_back(track->second);
  }
  if (points.size() < kMinTrackCount / 2) return INFINITY;
  const double lost_fraction =
      1 - static_cast<double>(points.size()) / static_cast<double>(keyframe.size());
  return std::max(lost_fraction / kMaxLostFraction,
                  is_equirectangular
                      ? ComputeSphericalViewChange(keyframe_points, points, size)
                      : ComputePerspectiveViewChange(keyframe_points, points,
                                                     std::max(size.width, size.height)));
}

}  // namespace relievo

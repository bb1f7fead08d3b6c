#pragma once

#include <Eigen/Core>
#include <array>
#include <ranges>
#include <span>
#include <vector>

#include "relievo/sfm/features.h"

namespace relievo {

// Feature indices in the first and the second image of a pair.
struct FeatureMatch {
  uint16_t index1, index2;
  bool operator==(const FeatureMatch&) const = default;
};

// Returns the mutual nearest neighbors that pass Lowe's ratio test from `descriptors1` to
// `descriptors2`.
std::vector<FeatureMatch> MatchDescriptors(std::span<const FeatureDescriptor> descriptors1,
                                           std::span<const FeatureDescriptor> descriptors2);

inline constexpr size_t kMinInlierCount = 15;

// The uncalibrated geometry of an image pair.
struct TwoViewGeometry {
  // Returns a range of the inlier matches, then the outlier and the ambiguous ones.
  auto GetAllMatches() const {
    return std::array{std::span(inlier_matches), std::span(outlier_matches),
                      std::span(ambiguous_matches)} |
           std::views::join;
  }

  std::vector<FeatureMatch> inlier_matches;                      // Empty if verification failed.
  Eigen::Matrix3d fundamental_matrix = Eigen::Matrix3d::Zero();  // x2^T * F * x1 = 0.
  // A homography explains most inliers: the scene is planar or the motion is a pure rotation.
  bool is_planar_or_panoramic = false;
  int stationary_match_count = 0;  // Matches discarded for a displacement below 1 px.
  // Of a verified pair. With a distorting lens, many are inliers once the lens is calibrated.
  std::vector<FeatureMatch> outlier_matches;
  // On repeated structure, which the mapper has set aside: they must not decide the relative pose.
  std::vector<FeatureMatch> ambiguous_matches;
};

// Estimates a fundamental matrix and a homography by RANSAC and keeps the inliers of the better
// model. Stationary matches, e.g. on a watermark or a turntable's background, are discarded first.
TwoViewGeometry VerifyMatches(std::span<const FeatureKeypoint> keypoints1,
                              std::span<const FeatureKeypoint> keypoints2,
                              std::vector<FeatureMatch> matches);

}  // namespace relievo

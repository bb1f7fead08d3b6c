#include <algorithm>
#include <cmath>

#include "relievo/sfm/matching.h"
#include "sfm/matching/opencv_adapters.h"

namespace relievo {

TwoViewGeometry VerifyMatches(std::span<const FeatureKeypoint> keypoints1,
                              std::span<const FeatureKeypoint> keypoints2,
                              std::vector<FeatureMatch> matches) {
  constexpr double kMaxErrorPx = 3;  // Allows for lens distortion, which is not yet known.
  constexpr float kMinDisplacementPx = 1;
  TwoViewGeometry geometry;
  geometry.stationary_match_count =
      static_cast<int>(std::erase_if(matches, [&](FeatureMatch match) {
        const FeatureKeypoint &keypoint1 = keypoints1[match.index1],
                              &keypoint2 = keypoints2[match.index2];
        return std::hypot(keypoint1.x - keypoint2.x, keypoint1.y - keypoint2.y) <
               kMinDisplacementPx;
      }));
  // A keypoint with two orientations gives two consecutive features but only one correspondence.
  const auto duplicates = std::ranges::unique(matches, [&](FeatureMatch lhs, FeatureMatch rhs) {
    return keypoints1[lhs.index1].x == keypoints1[rhs.index1].x &&
           keypoints1[lhs.index1].y == keypoints1[rhs.index1].y;
  });
  matches.erase(duplicates.begin(), duplicates.end());
  if (matches.size() < kMinInlierCount) return geometry;

  std::vector<cv::Point2f> points1, points2;
  for (const FeatureMatch match : matches) {
    points1.emplace_back(keypoints1[match.index1].x, keypoints1[match.index1].y);
    points2.emplace_back(keypoints2[match.index2].x, keypoints2[match.index2].y);
  }
  std::vector<uint8_t> homography_inlier_mask, fundamental_inlier_mask;
  const cv::Mat homography = cv::findHomography(points1, points2, homography_inlier_mask,
                                                MakeRansacOptions(2 * kMaxErrorPx, 200));
  const cv::Mat fundamental_matrix = cv::findFundamentalMat(
      points1, points2, fundamental_inlier_mask, MakeRansacOptions(kMaxErrorPx, 3000));
  const auto count_inliers = [](const cv::Mat& model,
                                const std::vector<uint8_t>& inlier_mask) -> size_t {
    return model.empty() ? 0 : cv::countNonZero(inlier_mask);
  };
  const size_t homography_inlier_count = count_inliers(homography, homography_inlier_mask),
               fundamental_inlier_count =
                   count_inliers(fundamental_matrix, fundamental_inlier_mask);
  // Any 7 matches fit a fundamental matrix, and a fraction of the others are inliers by chance.
  if (std::max(homography_inlier_count, fundamental_inlier_count) <
      kMinInlierCount + matches.size() / 10)
    return geometry;
  geometry.is_planar_or_panoramic = 10 * homography_inlier_count >= 7 * fundamental_inlier_count;
  if (fundamental_inlier_count > 0) geometry.fundamental_matrix = ToEigen<3, 3>(fundamental_matrix);
  const std::vector<uint8_t>& best_inlier_mask = fundamental_inlier_count >= homography_inlier_count
                                                     ? fundamental_inlier_mask
                                                     : homography_inlier_mask;
  for (size_t i = 0; i < matches.size(); ++i) {
    (best_inlier_mask[i] != 0 ? geometry.inlier_matches : geometry.outlier_matches)
        .push_back(matches[i]);
  }
  return geometry;
}

}  // namespace relievo

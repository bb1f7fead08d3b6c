#include "sfm/mapping/absolute_pose.h"

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>

#include "relievo/core/parallel.h"
#include "sfm/mapping/virtual_view.h"
#include "sfm/matching/opencv_adapters.h"

namespace relievo {
namespace {

using Correspondences2d3d = std::set<std::pair<int, int>>;  // Keypoint index and track index.

std::optional<Pose> EstimateAbsolutePose(const Reconstruction& reconstruction, int image_index,
                                         const Correspondences2d3d& correspondences) {
  constexpr float kMaxErrorPx = 8;
  std::vector<Eigen::Vector3d> rays_in_cam;
  for (const auto& [keypoint_index, track_index] : correspondences) {
    const Eigen::Vector3d ray = reconstruction.GetRay({image_index, keypoint_index});
    if (!ray.hasNaN()) rays_in_cam.push_back(ray);
  }
  const Eigen::Quaterniond view_from_cam = SelectVirtualView(rays_in_cam);
  std::vector<cv::Point3d> points;
  std::vector<cv::Point2d> rays;
  for (const auto& [keypoint_index, track_index] : correspondences) {
    const Eigen::Vector3d& point = reconstruction.tracks[track_index].position;
    const Eigen::Vector3d ray =
        view_from_cam * reconstruction.GetRay({image_index, keypoint_index});
    if (!IsInVirtualView(ray)) continue;
    points.emplace_back(point.x(), point.y(), point.z());
    rays.emplace_back(ray.x() / ray.z(), ray.y() / ray.z());
  }
  if (points.size() < kMinInlierCount) return std::nullopt;
  const cv::Matx33d camera_matrix = cv::Matx33d::eye();
  cv::Vec3d rotation, translation;
  std::vector<int> inlier_indices;
  // solvePnPRansac refits with EPnP, which fails for coplanar points, so only its inliers are used.
  if (!cv::solvePnPRansac(
          points, rays, camera_matrix, cv::noArray(), rotation, translation, false, 2000,
          kMaxErrorPx / static_cast<float>(reconstruction.GetFocalLength(image_index)), 0.9999,
          inlier_indices, cv::SOLVEPNP_AP3P) ||
      inlier_indices.size() < std::max(kMinInlierCount, points.size() / 4)) {
    return std::nullopt;
  }
  for (size_t i = 0; i < inlier_indices.size(); ++i)
    std::tie(points[i], rays[i]) = std::pair(points[inlier_indices[i]], rays[inlier_indices[i]]);
  points.resize(inlier_indices.size());
  rays.resize(inlier_indices.size());
  try {
    cv::solvePnP(points, rays, camera_matrix, cv::noArray(), rotation, translation, false,
                 cv::SOLVEPNP_SQPNP);
  } catch (const cv::Exception&) {
    return std::nullopt;  // The points are coincident or collinear.
  }
  cv::solvePnPRefineLM(points, rays, camera_matrix, cv::noArray(), rotation, translation);
  const Eigen::Vector3d angle_axis(rotation.val);
  return Pose{view_from_cam.conjugate()} *
         Pose{Eigen::Quaterniond(Eigen::AngleAxisd(angle_axis.norm(), angle_axis.normalized())),
              Eigen::Vector3d(translation.val)};
}

}  // namespace

int RegisterImages(const std::vector<bool>& is_selected, Reconstruction& reconstruction) {
  const ViewGraph& view_graph = *reconstruction.view_graph;
  const int image_count = reconstruction.image_count();
  std::vector<std::vector<int>> track_by_keypoint(image_count);  // -1 where there is no track.
  for (int image_index = 0; image_index < image_count; ++image_index) {
    if (is_selected[image_index])
      track_by_keypoint[image_index].resize(view_graph.images[image_index].keypoints.size(), -1);
  }
  for (int track_index = 0; track_index < std::ssize(reconstruction.tracks); ++track_index) {
    for (const Observation observation : reconstruction.tracks[track_index].observations)
      track_by_keypoint[observation.image_index][observation.keypoint_index] = track_index;
  }
  std::vector<Correspondences2d3d> correspondences(image_count);
  const auto add_correspondence = [&](Observation query, Observation reference) {
    const int track_index = track_by_keypoint[reference.image_index][reference.keypoint_index];
    if (!reconstruction.poses[query.image_index] && track_index >= 0)
      correspondences[query.image_index].emplace(query.keypoint_index, track_index);
  };
  for (const ViewGraphPair& pair : view_graph.pairs) {
    if (!is_selected[pair.image_index1] || !is_selected[pair.image_index2] ||
        (reconstruction.poses[pair.image_index1] && reconstruction.poses[pair.image_index2]))
      continue;
    for (const FeatureMatch match : pair.geometry.inlier_matches) {
      add_correspondence({pair.image_index1, match.index1}, {pair.image_index2, match.index2});
      add_correspondence({pair.image_index2, match.index2}, {pair.image_index1, match.index1});
    }
  }
  const int previous_registered_count = reconstruction.CountRegisteredImages();
  ParallelFor(image_count, [&](int image_index) {
    if (!correspondences[image_index].empty())
      reconstruction.poses[image_index] =
          EstimateAbsolutePose(reconstruction, image_index, correspondences[image_index]);
  });
  return reconstruction.CountRegisteredImages() - previous_registered_count;
}

}  // namespace relievo

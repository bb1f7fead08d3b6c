#pragma once

#include <gmock/gmock.h>

#include <cmath>
#include <map>
#include <numbers>

#include "relievo/sfm/global_mapper.h"
#include "relievo/synth/random.h"
#include "relievo/synth/scene.h"

namespace relievo {

// Builds a view graph from ground-truth poses and points, with 0.3 px of keypoint noise and 10%
// outlier matches. The parameter is the random seed.
class SyntheticViewGraph : public testing::TestWithParam<uint32_t> {
 protected:
  struct ImageOptions {
    Camera camera{CameraModel::kSimpleRadial, 1000, 750, {900, 500, 375, -0.05}};
    double max_distance_m = 100;
    ShutterMotion shutter_motion;
    std::function<bool(size_t point_index)> is_visible;  // Empty if nothing is occluded.
  };

  void AddPoints(const Eigen::Vector3d& box_min, const Eigen::Vector3d& box_max, int point_count) {
    for (int i = 0; i < point_count; ++i) {
      descriptor_ids_.push_back(points_.size());
      points_.push_back({random_.SampleUniform(box_min.x(), box_max.x()),
                         random_.SampleUniform(box_min.y(), box_max.y()),
                         random_.SampleUniform(box_min.z(), box_max.z())});
    }
  }

  // Adds points on the walls, floor and ceiling of a room of 10 x 10 x 4 m.
  void AddRoom(int points_per_side) {
    for (const double side : {-1, 1}) {
      AddPoints({5 * side, -5, 0}, {5 * side, 5, 4}, points_per_side);
      AddPoints({-5, 5 * side, 0}, {5, 5 * side, 4}, points_per_side);
      AddPoints({-5, -5, 2 + 2 * side}, {5, 5, 2 + 2 * side}, points_per_side);
    }
  }

  ViewGraphImage& AddImage(const Pose& cam_from_world) {
    return AddImage(cam_from_world, image_options_);
  }
  ViewGraphImage& AddImage(const Pose& cam_from_world, const ImageOptions& options) {
    const Camera& camera = options.camera;
    const CameraIntrinsics intrinsics = GetIntrinsics(camera);
    ViewGraphImage& image = view_graph_.images.emplace_back(
        ViewGraphImage{std::to_string(true_poses_.size()), camera.width, camera.height});
    std::map<size_t, uint16_t>& keypoint_by_descriptor = keypoint_indices_.emplace_back();
    for (size_t i = 0; i < points_.size(); ++i) {
      const Eigen::Vector3d point_in_cam = cam_from_world * points_[i];
      const Eigen::Array2d pixel =
          ProjectWithRollingShutter(intrinsics, camera.height, options.shutter_motion,
                                    point_in_cam) +
          0.3 * Eigen::Vector2d{random_.SampleNormal(), random_.SampleNormal()};
      // The distortion polynomial folds points far off axis into the image.
      const bool is_folded = intrinsics.projection == Projection::kPerspective &&
                             point_in_cam.hnormalized().norm() > 1;
      if (point_in_cam.norm() < 0.5 || point_in_cam.norm() > options.max_distance_m || is_folded ||
          !((pixel > 1).all() &&
            (pixel < Eigen::Array2d(camera.width - 1, camera.height - 1)).all()) ||
          (options.is_visible && !options.is_visible(i)))
        continue;
      keypoint_by_descriptor[descriptor_ids_[i]] = image.keypoints.size();
      image.keypoints.push_back({static_cast<float>(pixel.x()), static_cast<float>(pixel.y())});
    }
    true_poses_.push_back(cam_from_world);
    return image;
  }

  // Returns the matches of `image_index1` with `image_index2`.
  std::vector<FeatureMatch> CreateMatches(int image_index1, int image_index2) {
    const auto& keypoint_by_descriptor2 = keypoint_indices_[image_index2];
    std::vector<FeatureMatch> matches;
    for (const auto& [descriptor_id, keypoint_index1] : keypoint_indices_[image_index1]) {
      const auto entry2 = keypoint_by_descriptor2.find(descriptor_id);
      if (entry2 == keypoint_by_descriptor2.end()) continue;
      matches.push_back(
          {keypoint_index1,
           random_.SampleBernoulli(0.1)
               ? static_cast<uint16_t>(random_.SampleUint32() % keypoint_by_descriptor2.size())
               : entry2->second});
    }
    return matches;
  }

  void AddPair(int image_index1, int image_index2, std::vector<FeatureMatch> matches) {
    AddTwoViewGeometry(
        {image_index1, image_index2},
        VerifyMatches(view_graph_.images[image_index1].keypoints,
                      view_graph_.images[image_index2].keypoints, std::move(matches)),
        view_graph_);
  }
  void AddPair(int image_index1, int image_index2) {
    AddPair(image_index1, image_index2, CreateMatches(image_index1, image_index2));
  }

  void AddExhaustivePairs() {
    for (int i = 0; i < std::ssize(true_poses_); ++i) {
      for (int j = i + 1; j < std::ssize(true_poses_); ++j) AddPair(i, j);
    }
  }

  static Pose GetOrbitPose(int image_index, int image_count) {
    const double angle_rad = 2 * std::numbers::pi * image_index / image_count;
    return LookAt(
        {4 * std::sin(angle_rad), 4 * std::cos(angle_rad), 2 + 0.7 * std::sin(3 * angle_rad)},
        {0, 0, 0.5});
  }

  // A curved path through the room of `AddRoom`, for `fraction` from 0 to 1.
  static Pose GetRoomPose(double fraction) {
    const double x = 5 * fraction - 2.5;
    return LookAt({x, -1 - 0.15 * x * x, 1.6 + 0.3 * std::sin(3 * x)},
                  {0.3 * x + std::sin(5 * x), 4, 1.6 + 0.5 * std::cos(4 * x)});
  }

  // Returns the position errors of `model` after a similarity transform, in meters.
  Eigen::ArrayXd ComputePositionErrors(const SparseModel& model) const {
    Eigen::Matrix3Xd estimated_centers(3, model.images.size()),
        true_centers(3, model.images.size());
    for (int i = 0; const auto& [image_id, image] : model.images) {
      estimated_centers.col(i) = image.cam_from_world.Center();
      true_centers.col(i++) = true_poses_[image_id - 1].Center();
    }
    const Eigen::Affine3d world_from_model(Eigen::umeyama(estimated_centers, true_centers));
    return (world_from_model * estimated_centers - true_centers).colwise().norm();
  }

  // Returns the RMS position error as a fraction of the RMS distance of the cameras from their
  // centroid.
  double ComputeRelativePositionError(const SparseModel& model) const {
    Eigen::Matrix3Xd centers(3, true_poses_.size());
    for (int i = 0; i < centers.cols(); ++i) centers.col(i) = true_poses_[i].Center();
    return ComputePositionErrors(model).matrix().norm() /
           (centers.colwise() - centers.rowwise().mean()).norm();
  }

  // Runs the mapper, and checks that it registers all images in one model. Throws if there is none.
  MappedModel MapAllImages() {
    const MapperResult result = RunGlobalMapper(view_graph_, progress_);
    EXPECT_EQ(result.models.size(), 1);
    EXPECT_EQ(result.models.at(0).model.images.size(), true_poses_.size());
    return result.models.at(0);
  }

  SeededRandom random_{GetParam()};
  ImageOptions image_options_;
  std::vector<Eigen::Vector3d> points_;
  std::vector<size_t> descriptor_ids_;  // Per point. Points with the same id match each other.
  std::vector<Pose> true_poses_;
  std::vector<std::map<size_t, uint16_t>> keypoint_indices_;  // Per image, by descriptor id.
  ViewGraph view_graph_{{{.focal_length_px = 900 * 1.05}}};   // The prior is 5% too long.
  Progress progress_;
};

}  // namespace relievo

#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "relievo/core/field_of_view.h"
#include "relievo/sfm/targets.h"
#include "sfm/mapping/viewing_ray.h"

namespace relievo {

// A registered image with its target candidates.
struct TargetView {
  // Returns nullopt if `point` is outside the image, or far from the distances of its tie points.
  std::optional<Eigen::Vector2d> Project(const Eigen::Vector3d& point) const;
  // Returns the length in the model that one pixel covers at `point`.
  double ComputePixelSize(const Eigen::Vector3d& point) const {
    return (point - center).norm() / field_of_view.intrinsics().focal_length_px.x();
  }

  uint32_t image_id;
  FieldOfView field_of_view;
  Pose cam_from_world;
  ShutterMotion shutter_motion;
  Eigen::Vector3d center;
  double tolerance_px;  // The largest reprojection error of an inlier.
  double min_distance = 0, max_distance = 0;
  std::vector<int> neighbor_indices;  // The views that share tie points with it, most first.
  std::vector<TargetDetection> detections;
  std::vector<ViewingRay> rays;  // One for each of `detections`, which its observation indexes.
};

// Returns the views in the order of `model.images`.
std::vector<TargetView> CreateTargetViews(
    const SparseModel& model,
    const std::map<uint32_t, std::vector<TargetDetection>>& detections_by_image_id);

}  // namespace relievo

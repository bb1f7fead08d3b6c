#include <cmath>

#include "relievo/sfm/gravity.h"
#include "relievo/sfm/sim3.h"
#include "sfm/gravity/point_scatter.h"

namespace relievo {

void AlignToGravity(const Eigen::Vector3d& up_in_model, bool is_scale_metric, SparseModel& model) {
  constexpr double kRmsRadius = 5;
  // The image's x axis is the horizontal one unless the image is rolled by over 45 degrees.
  const Eigen::Quaterniond first_cam_from_world =
      model.images.begin()->second.cam_from_world.rotation;
  const Eigen::Vector3d up_in_cam = first_cam_from_world * up_in_model;
  const Eigen::Vector3d right_in_cam =
      std::abs(up_in_cam.x()) > std::max(0.5, std::abs(up_in_cam.y()))
          ? Eigen::Vector3d(0, std::copysign(1, up_in_cam.x()), 0)
          : Eigen::Vector3d(up_in_cam.y() > 0.5 ? -1 : 1, 0, 0);
  Eigen::Matrix3d axes;
  axes.row(1) = up_in_model.cross(first_cam_from_world.conjugate() * right_in_cam).normalized();
  axes.row(2) = up_in_model;
  axes.row(0) = axes.row(1).cross(axes.row(2));
  const Eigen::Quaterniond rotation(axes);
  const PointScatter centers = ComputeCameraScatter(model);
  const double radius = centers.stddevs.norm();
  const double scale = is_scale_metric || radius == 0 ? 1 : kRmsRadius / radius;
  TransformModel({scale, rotation, rotation * centers.centroid * -scale}, model);
}

void RotateModel(const Eigen::Quaterniond& rotation, SparseModel& model) {
  TransformModel({.rotation = rotation}, model);
}

}  // namespace relievo

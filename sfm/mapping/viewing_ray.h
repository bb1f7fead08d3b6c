#pragma once

#include <Eigen/LU>
#include <span>

#include "sfm/mapping/reconstruction.h"

namespace relievo {

struct ViewingRay {
  Observation observation;
  Eigen::Vector3d origin, direction;  // In world coordinates; `direction` is a unit vector.
};

// Minimizes the point-to-ray distances, then reweights them once to approximate angular errors.
inline Eigen::Vector3d TriangulateMidpoint(std::span<const ViewingRay> rays) {
  Eigen::Vector3d point = Eigen::Vector3d::Zero();
  for (const bool is_angular : {false, true}) {
    Eigen::Matrix3d normal_matrix = Eigen::Matrix3d::Zero();
    Eigen::Vector3d rhs = Eigen::Vector3d::Zero();
    for (const ViewingRay& ray : rays) {
      const Eigen::Matrix3d weighted_projector =
          (Eigen::Matrix3d::Identity() - ray.direction * ray.direction.transpose()) /
          (is_angular ? (point - ray.origin).squaredNorm() : 1);
      normal_matrix += weighted_projector;
      rhs += weighted_projector * ray.origin;
    }
    point = normal_matrix.inverse() * rhs;
  }
  return point;
}

}  // namespace relievo

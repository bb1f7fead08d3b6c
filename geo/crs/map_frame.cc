#include "relievo/geo/map_frame.h"

#include <Eigen/Cholesky>

namespace relievo {

QuadraticTransform QuadraticTransform::FitToPoints(std::span<const Eigen::Vector3d> source_points,
                                                   std::span<const Eigen::Vector3d> target_points) {
  Eigen::Matrix<double, 10, 10> normal_matrix = Eigen::Matrix<double, 10, 10>::Zero();
  Eigen::Matrix<double, 10, 3> right_hand_side = Eigen::Matrix<double, 10, 3>::Zero();
  for (size_t i = 0; i < source_points.size(); ++i) {
    const Monomials monomials = ComputeMonomials(source_points[i]);
    normal_matrix += monomials * monomials.transpose();
    right_hand_side += monomials * target_points[i].transpose();
  }
  return {normal_matrix.ldlt().solve(right_hand_side).transpose()};
}

QuadraticTransform QuadraticTransform::FromAffine(const Eigen::Affine3d& affine) {
  QuadraticTransform transform;
  transform.coefficients.leftCols<4>() << affine.translation(), affine.linear();
  return transform;
}

Eigen::Affine3d QuadraticTransform::LinearizeAt(const Eigen::Vector3d& point) const {
  const QuadraticTransform& transform = *this;
  Eigen::Affine3d affine = Eigen::Affine3d::Identity();
  // Central differences are exact for a quadratic.
  for (int axis = 0; axis < 3; ++axis) {
    const Eigen::Vector3d step = Eigen::Vector3d::Unit(axis);
    affine.linear().col(axis) = (transform(point + step) - transform(point - step)) / 2;
  }
  affine.translation() = transform(point) - affine.linear() * point;
  return affine;
}

MapFrame MapFrame::FromAffine(const Eigen::Affine3d& map_from_model,
                              const Eigen::Vector3d& offset) {
  return {QuadraticTransform::FromAffine(map_from_model),
          QuadraticTransform::FromAffine(map_from_model.inverse()), offset};
}

}  // namespace relievo

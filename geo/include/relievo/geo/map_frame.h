#pragma once

#include <Eigen/Geometry>
#include <span>

namespace relievo {

// A second-order polynomial transform of 3D space. Over 10 km, it approximates a map projection to
// about 1 mm.
struct QuadraticTransform {
  using Monomials = Eigen::Matrix<double, 10, 1>;

  static Monomials ComputeMonomials(const Eigen::Vector3d& point) {
    const double x = point.x(), y = point.y(), z = point.z();
    return Monomials{{1, x, y, z, x * x, x * y, y * y, x * z, y * z, z * z}};
  }
  // Fits target_from_source to corresponding points by least squares.
  static QuadraticTransform FitToPoints(std::span<const Eigen::Vector3d> source_points,
                                        std::span<const Eigen::Vector3d> target_points);
  static QuadraticTransform FromAffine(const Eigen::Affine3d& affine);

  Eigen::Vector3d operator()(const Eigen::Vector3d& point) const {
    return coefficients.lazyProduct(ComputeMonomials(point));
  }
  // Returns the first-order Taylor expansion at `point`.
  Eigen::Affine3d LinearizeAt(const Eigen::Vector3d& point) const;

  Eigen::Matrix<double, 3, 10> coefficients = Eigen::Matrix<double, 3, 10>::Zero();
};

// Relates model coordinates to a CRS through map space. Map space has the axes of the CRS and its
// origin at `offset`, but is scaled to meters, so that raster cells are square.
// The pipeline serializes this struct as raw bytes, so changing its layout changes a file format.
struct MapFrame {
  static MapFrame FromAffine(const Eigen::Affine3d& map_from_model, const Eigen::Vector3d& offset);

  Eigen::Vector3d MapToCrs(const Eigen::Vector3d& point_in_map) const {
    return offset + point_in_map.cwiseQuotient(meters_per_unit);
  }
  Eigen::Vector3d CrsToMap(const Eigen::Vector3d& point_in_crs) const {
    return (point_in_crs - offset).cwiseProduct(meters_per_unit);
  }

  QuadraticTransform map_from_model, model_from_map;
  Eigen::Vector3d offset = Eigen::Vector3d::Zero();           // In CRS units.
  Eigen::Vector3d meters_per_unit = Eigen::Vector3d::Ones();  // For each CRS axis.
};

}  // namespace relievo

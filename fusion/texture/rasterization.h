#pragma once

#include <Eigen/Dense>
#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

namespace relievo {

// Returns the matrix that maps (x, y, 1) to barycentric coordinates in the triangle `corners`, or
// nullopt if the triangle is degenerate.
inline std::optional<Eigen::Matrix3f> ComputeBarycentricTransform(
    const Eigen::Matrix<float, 2, 3>& corners) {
  const Eigen::Matrix3f matrix = corners.colwise().homogeneous();
  if (!(std::abs(matrix.determinant()) > 1e-3F)) return std::nullopt;
  return matrix.inverse();
}

// Returns the half-open range of x in [0, `width`) where `barycentric` + x `slopes` is nonnegative.
inline std::pair<int, int> ClipRowToTriangle(const Eigen::Array3f& barycentric,
                                             const Eigen::Array3f& slopes, int width) {
  float min_x = 0, max_x = static_cast<float>(width - 1);
  for (int i = 0; i < 3; ++i) {
    const float edge_x = -barycentric[i] / slopes[i];
    if (slopes[i] > 0) min_x = std::max(min_x, edge_x);
    if (slopes[i] < 0) max_x = std::min(max_x, edge_x);
    if (slopes[i] == 0 && barycentric[i] < 0) max_x = -1;
  }
  if (min_x > max_x) return {0, 0};
  return {static_cast<int>(std::ceil(min_x)), static_cast<int>(max_x) + 1};
}

}  // namespace relievo

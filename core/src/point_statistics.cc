#include "relievo/core/point_statistics.h"

#include <cmath>
#include <utility>
#include <vector>

#include "relievo/core/statistics.h"

namespace relievo {

Eigen::Vector3d ComputeMedianPoint(std::span<const Eigen::Vector3d> points) {
  Eigen::Vector3d median;
  for (int axis = 0; axis < 3; ++axis) {
    std::vector<double> coordinates;
    for (const Eigen::Vector3d& point : points) {
      if (!std::isnan(point[axis])) coordinates.push_back(point[axis]);
    }
    median[axis] = coordinates.empty() ? NAN : ComputeMedian(std::move(coordinates));
  }
  return median;
}

}  // namespace relievo

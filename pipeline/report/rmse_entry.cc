#include "pipeline/report/rmse_entry.h"

#include <cmath>

namespace relievo {

OrderedJson CreateRmseEntry(std::span<const Eigen::Vector3d> residuals_m, double gsd_m) {
  if (residuals_m.empty()) return nullptr;
  Eigen::Array3d square_sums_m2 = Eigen::Array3d::Zero(), counts = Eigen::Array3d::Zero();
  for (const Eigen::Vector3d& residual_m : residuals_m) {
    const int axis_count = std::isnan(residual_m.z()) ? 2 : 3;
    for (int axis = 0; axis < axis_count; ++axis) {
      square_sums_m2[axis] += residual_m[axis] * residual_m[axis];
      ++counts[axis];
    }
  }
  const Eigen::Array3d rmse_m = (square_sums_m2 / counts).sqrt();
  const double horizontal_m = std::hypot(rmse_m.x(), rmse_m.y());
  return {{"count", residuals_m.size()},
          {"east_m", RoundTo4Decimals(rmse_m.x())},
          {"north_m", RoundTo4Decimals(rmse_m.y())},
          {"horizontal_m", RoundTo4Decimals(horizontal_m)},
          {"vertical_m", RoundTo4Decimals(rmse_m.z())},
          {"horizontal_gsd", RoundTo4Decimals(horizontal_m / gsd_m)},
          {"vertical_gsd", RoundTo4Decimals(rmse_m.z() / gsd_m)}};
}

}  // namespace relievo

#pragma once

#include <Eigen/Core>
#include <span>

#include "pipeline/report/json.h"

namespace relievo {

// Returns null without residuals. One whose z is NaN contributes only to the horizontal RMSE.
OrderedJson CreateRmseEntry(std::span<const Eigen::Vector3d> residuals_m, double gsd_m);

}  // namespace relievo

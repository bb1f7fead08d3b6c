#include "mvs/src/shading_alignment.h"

#include <Eigen/Dense>

namespace relievo {
namespace {

Eigen::ArrayXf EvaluatePlaneAtCells(const Eigen::Vector3f& plane,
                                    std::span<const Eigen::Vector2i> cells) {
  return Eigen::ArrayXf::NullaryExpr(std::ssize(cells), [&](Eigen::Index i) {
    return plane.dot(GetCellCenterPx(cells[i]).homogeneous());
  });
}

// Returns `plane` after one Newton step, with central differences of `delta` in inverse depth.
Eigen::Vector3f ApplyNewtonStep(const ShadingCorrelator& correlator,
                                std::span<const Eigen::Vector2i> cells,
                                const Eigen::Vector3f& plane, float delta) {
  const Eigen::ArrayXf inverse_depths = EvaluatePlaneAtCells(plane, cells);
  const Eigen::ArrayXf correlation_center = correlator.ComputeCorrelations(inverse_depths),
                       correlation_plus = correlator.ComputeCorrelations(inverse_depths + delta),
                       correlation_minus = correlator.ComputeCorrelations(inverse_depths - delta);
  Eigen::Vector3d gradient = Eigen::Vector3d::Zero();
  Eigen::Matrix3d negative_hessian = Eigen::Matrix3d::Zero();
  for (int i = 0; i < correlation_center.size(); ++i) {
    const Eigen::Vector3d position = GetCellCenterPx(cells[i]).cast<double>().homogeneous();
    gradient += (correlation_plus[i] - correlation_minus[i]) / 2 * position;
    negative_hessian += (2 * correlation_center[i] - correlation_plus[i] - correlation_minus[i]) *
                        position * position.transpose();
  }
  const Eigen::LLT<Eigen::Matrix3d> solver(negative_hessian);
  if (solver.info() != Eigen::Success) return plane;
  return plane + delta * solver.solve(gradient).cast<float>();
}

}  // namespace

std::optional<Eigen::Vector3f> AlignPlaneToShading(const CellViews& views,
                                                   const TexturelessRegion& region,
                                                   Eigen::Vector3f plane,
                                                   float inverse_depth_step) {
  constexpr double kMinConfirmedFraction = 0.15;
  const ShadingCorrelator correlator(views, region.cells);
  const Eigen::ArrayX<bool> is_confirmed =
      correlator.FindConfirmedCells(EvaluatePlaneAtCells(plane, region.cells), inverse_depth_step);
  if (is_confirmed.cast<double>().mean() < kMinConfirmedFraction) return std::nullopt;
  for (int iteration = 0; iteration < 3; ++iteration)
    plane =
        ApplyNewtonStep(correlator, region.cells, plane, kRegionCellSizePx * inverse_depth_step);
  return plane;
}

}  // namespace relievo

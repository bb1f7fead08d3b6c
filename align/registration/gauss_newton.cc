#include "align/registration/gauss_newton.h"

#include <Eigen/Cholesky>
#include <Eigen/Geometry>
#include <algorithm>
#include <vector>

#include "relievo/core/parallel.h"

namespace relievo {
namespace {

// The homography is approximated by a translation within each square cell of this size.
constexpr int kCellSizePx = 8;

// Columns: the loss, its gradient (x, y) and its Hessian (xx, xy, yy) with respect to translation.
using LossTerms = Eigen::Array<float, Eigen::Dynamic, 6>;

// Returns one row of `LossTerms` for each cell whose first image row is `top`.
LossTerms SumCellLossTerms(const DescriptorMap& fixed, const DescriptorMap& moving, int top) {
  constexpr float kCharbonnierEpsilon = 0.1F, kCrossTermWeight = 0.6F;
  const int width = fixed[0].width() / kCellSizePx * kCellSizePx;
  LossTerms column_sums = LossTerms::Zero(width, 6), terms(width, 6);
  Eigen::ArrayXf residual(width), fixed_dx(width), fixed_dy(width), moving_dx(width),
      moving_dy(width), weight(width);
  for (int y = top; y < top + kCellSizePx; ++y) {
    const auto get_row = [&](const PaddedImage<float>& channel, int dx, int dy) {
      return Eigen::Map<const Eigen::ArrayXf>(channel.At(dx, y + dy), width);
    };
    terms.setZero();
    for (size_t c = 0; c < fixed.size(); ++c) {
      residual = get_row(moving[c], 0, 0) - get_row(fixed[c], 0, 0);
      fixed_dx = (get_row(fixed[c], 1, 0) - get_row(fixed[c], -1, 0)) / 2;
      fixed_dy = (get_row(fixed[c], 0, 1) - get_row(fixed[c], 0, -1)) / 2;
      moving_dx = (get_row(moving[c], 1, 0) - get_row(moving[c], -1, 0)) / 2;
      moving_dy = (get_row(moving[c], 0, 1) - get_row(moving[c], 0, -1)) / 2;
      terms.col(0) += residual * residual;
      terms.col(1) += residual * (fixed_dx + moving_dx) / 2;
      terms.col(2) += residual * (fixed_dy + moving_dy) / 2;
      // Only structure common to both images contributes curvature (the cross terms). The terms of
      // `moving` alone damp the update.
      terms.col(3) +=
          kCrossTermWeight * fixed_dx * moving_dx + (1 - kCrossTermWeight) * moving_dx * moving_dx;
      terms.col(4) += kCrossTermWeight * (fixed_dx * moving_dy + fixed_dy * moving_dx) / 2 +
                      (1 - kCrossTermWeight) * moving_dx * moving_dy;
      terms.col(5) +=
          kCrossTermWeight * fixed_dy * moving_dy + (1 - kCrossTermWeight) * moving_dy * moving_dy;
    }
    terms.col(0) += kCharbonnierEpsilon;
    weight = terms.col(0).rsqrt();
    // Exclude pixels that are adjacent to an invalid (zero) descriptor.
    for (const DescriptorMap* descriptors : {&fixed, &moving}) {
      for (const int offset : {-1, 1})
        weight *=
            (get_row((*descriptors)[0], offset, 0) * get_row((*descriptors)[0], 0, offset) != 0)
                .cast<float>();
    }
    column_sums += terms.colwise() * weight;
  }
  LossTerms cell_sums(width / kCellSizePx, 6);
  for (int cell = 0; cell < cell_sums.rows(); ++cell)
    cell_sums.row(cell) = column_sums.middleRows<kCellSizePx>(cell * kCellSizePx).colwise().sum();
  return cell_sums;
}

}  // namespace

Eigen::Matrix3d DeltaToHomography(const HomographyDelta& delta,
                                  const Eigen::Matrix3d& pixel_from_normalized) {
  return pixel_from_normalized *
         Eigen::Matrix3d{{1 + delta[0], delta[1], delta[2]},
                         {delta[3], 1 + delta[4], delta[5]},
                         {delta[6], delta[7], 1}} *
         pixel_from_normalized.inverse();
}

Eigen::Matrix<double, 2, 8> ComputeHomographyJacobian(const Eigen::Vector2d& point) {
  const double x = point.x(), y = point.y();
  return Eigen::Matrix<double, 2, 8>{{x, y, 1, 0, 0, 0, -x * x, -x * y},
                                     {0, 0, 0, x, y, 1, -x * y, -y * y}};
}

LinearizedAlignmentLoss::LinearizedAlignmentLoss(const DescriptorMap& fixed,
                                                 const DescriptorMap& moving) {
  const double width = fixed[0].width(), height = fixed[0].height(),
               scale_px = std::max(width, height) / 2;
  pixel_from_normalized_ << scale_px, 0, width / 2, 0, scale_px, height / 2, 0, 0, 1;
  std::vector<LossTerms> cell_rows(fixed[0].height() / kCellSizePx);
  ParallelFor(static_cast<int>(cell_rows.size()), [&](int row) {
    cell_rows[row] = SumCellLossTerms(fixed, moving, row * kCellSizePx);
  });
  for (int row = 0; row < std::ssize(cell_rows); ++row) {
    for (int column = 0; column < cell_rows[row].rows(); ++column) {
      const Eigen::Array<double, 1, 6> sums = cell_rows[row].row(column).cast<double>();
      const double x = ((column + 0.5) * kCellSizePx - 0.5 - width / 2) / scale_px,
                   y = ((row + 0.5) * kCellSizePx - 0.5 - height / 2) / scale_px;
      const Eigen::Matrix<double, 2, 8> jacobian = scale_px * ComputeHomographyJacobian({x, y});
      loss += sums[0];
      gradient += jacobian.transpose() * Eigen::Vector2d(sums[1], sums[2]);
      hessian_ +=
          jacobian.transpose() * Eigen::Matrix2d{{sums[3], sums[4]}, {sums[4], sums[5]}} * jacobian;
    }
  }
}

Eigen::Matrix3d LinearizedAlignmentLoss::ToHomography(const HomographyDelta& delta) const {
  return DeltaToHomography(delta, pixel_from_normalized_);
}

Eigen::Matrix3d LinearizedAlignmentLoss::ComputeUpdate() const {
  constexpr double kMaxUpdatePx = 2;
  const HomographyDelta delta = -hessian_.ldlt().solve(gradient);
  return ToHomography(delta /
                      std::max(1.0, delta.norm() * pixel_from_normalized_(0, 0) / kMaxUpdatePx));
}

}  // namespace relievo

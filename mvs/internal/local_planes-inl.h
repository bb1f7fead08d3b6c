// Fits local planes and computes their normals. Compiled once per Highway target.
#if defined(RELIEVO_MVS_LOCAL_PLANES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef RELIEVO_MVS_LOCAL_PLANES_INL_H_
#undef RELIEVO_MVS_LOCAL_PLANES_INL_H_
#else
#define RELIEVO_MVS_LOCAL_PLANES_INL_H_
#endif

#include <algorithm>

#include "mvs/internal/kernel_args.h"
#include "relievo/core/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace relievo::HWY_NAMESPACE {

HWY_INLINE void ComputePixels(const PlaneFitKernelArgs& args, int x, int y) {
  const auto &inverse_depth = args.inverse_depth, &weights = args.weight,
             &slant = args.slant_surface;
  const int spacing_px = args.spacing_px, width = args.output.width;
  const auto get_tolerance = [&](int i, int j) HWY_ATTR {
    return Splat(args.tolerances[std::max(std::max(i, -i), std::max(j, -j))]);
  };
  const Floats center = LoadFloats(inverse_depth.At(x, y));
  const Floats slant_x =
      (LoadFloats(slant.At(x + 1, y)) - LoadFloats(slant.At(x - 1, y))) * Splat(0.5F);
  const Floats slant_y =
      (LoadFloats(slant.At(x, y + 1)) - LoadFloats(slant.At(x, y - 1))) * Splat(0.5F);
  const Floats pixels_per_sample = Splat(static_cast<float>(spacing_px));
  const Floats slant_i = slant_x * pixels_per_sample;
  // Sums of products of the weight w, the sample offset (i, j), and the residual r to the plane
  // through the center that is parallel to `slant`.
  Floats sum_w = Splat(1e-12F), sum_wi = Splat(0), sum_wj = Splat(0);
  Floats sum_wii = Splat(0), sum_wij = Splat(0), sum_wjj = Splat(0);
  Floats sum_wr = Splat(0), sum_wri = Splat(0), sum_wrj = Splat(0);
  HWY_UNROLL(5)
  for (int j = -2; j <= 2; ++j) {
    const float* inverse_depth_row = inverse_depth.At(x, y + j * spacing_px);
    const float* weight_row = weights.At(x, y + j * spacing_px);
    Floats weight[5], weighted_residual[5];
    const Floats row = Splat(static_cast<float>(j));
    const Floats row_center = hn::MulAdd(row * pixels_per_sample, slant_y, center);
    for (int i = 0; i < 5; ++i) {
      const Floats predicted = hn::MulAdd(Splat(static_cast<float>(i - 2)), slant_i, row_center);
      const Floats residual = LoadFloats(inverse_depth_row + (i - 2) * spacing_px) - predicted;
      weight[i] = hn::IfThenElseZero(hn::Abs(residual) <= get_tolerance(i - 2, j),
                                     LoadFloats(weight_row + (i - 2) * spacing_px));
      weighted_residual[i] = weight[i] * residual;
    }
    const auto sum_row = [](const Floats* v)
                             HWY_ATTR { return (v[0] + v[4]) + (v[1] + v[3]) + v[2]; };
    const auto compute_moment = [](const Floats* v) HWY_ATTR {
      return hn::MulAdd(v[4] - v[0], Splat(2), v[3] - v[1]);
    };
    sum_w += sum_row(weight);
    sum_wi += compute_moment(weight);
    sum_wj += row * sum_row(weight);
    sum_wii += hn::MulAdd(weight[0] + weight[4], Splat(4), weight[1] + weight[3]);
    sum_wij += row * compute_moment(weight);
    sum_wjj += row * row * sum_row(weight);
    sum_wr += sum_row(weighted_residual);
    sum_wri += compute_moment(weighted_residual);
    sum_wrj += row * sum_row(weighted_residual);
  }
  const Floats normalizer = Splat(1) / sum_w;
  const Floats mean_i = sum_wi * normalizer, mean_j = sum_wj * normalizer,
               mean_r = sum_wr * normalizer;
  const Floats damping = Splat(0.02F);  // Regularizes the slopes if the inliers are collinear.
  const Floats cov_ii = sum_wii * normalizer - mean_i * mean_i + damping;
  const Floats cov_jj = sum_wjj * normalizer - mean_j * mean_j + damping;
  const Floats cov_ij = sum_wij * normalizer - mean_i * mean_j;
  const Floats cov_ri = sum_wri * normalizer - mean_r * mean_i;
  const Floats cov_rj = sum_wrj * normalizer - mean_r * mean_j;
  const Floats inverse_determinant = Splat(1) / (cov_ii * cov_jj - cov_ij * cov_ij);
  const Floats slope_i = (cov_ri * cov_jj - cov_rj * cov_ij) * inverse_determinant;
  const Floats slope_j = (cov_rj * cov_ii - cov_ri * cov_ij) * inverse_determinant;
  StoreFloats(center + mean_r - slope_i * mean_i - slope_j * mean_j, &args.output(x, y), width - x);
  StoreFloats(slant_x + slope_i / pixels_per_sample, &args.slope_x(x, y), width - x);
  StoreFloats(slant_y + slope_j / pixels_per_sample, &args.slope_y(x, y), width - x);
}

HWY_INLINE void ComputePixels(const NormalKernelArgs& args, int x, int y) {
  // The slopes are divided by the inverse depth, so that the norm cannot overflow at any scale.
  const Floats depth = Splat(1) / hn::Max(LoadFloats(&args.inverse_depth(x, y)), Splat(1e-15F));
  const Floats slope_x = LoadFloats(&args.slope_x(x, y)) * depth;
  const Floats slope_y = LoadFloats(&args.slope_y(x, y)) * depth;
  const Floats3 inward_normal{slope_x * Splat(args.fx), slope_y * Splat(args.fy),
                              Splat(1) - slope_x * (GetColumnIndices(x) + Splat(0.5F - args.cx)) -
                                  slope_y * Splat(static_cast<float>(y) + 0.5F - args.cy)};
  const Floats3 normal =
      ScaleVector(inward_normal, Splat(-127) / hn::Sqrt(inward_normal.Dot(inward_normal)));
  const auto to_byte = [](Floats value)
                           HWY_ATTR { return hn::NearestInt(value) & hn::Set(kI, 255); };
  StoreUpTo(to_byte(normal.x) | hn::ShiftLeft<8>(to_byte(normal.y)) |
                hn::ShiftLeft<16>(to_byte(normal.z)),
            kI, reinterpret_cast<int32_t*>(args.output.At(x, y)), args.output.width - x);
}

}  // namespace relievo::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

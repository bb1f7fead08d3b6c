// Optimizes one patch per lane for multi-view NCC. Compiled once per Highway target.
#if defined(RELIEVO_MVS_PATCH_OPTIMIZER_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef RELIEVO_MVS_PATCH_OPTIMIZER_INL_H_
#undef RELIEVO_MVS_PATCH_OPTIMIZER_INL_H_
#else
#define RELIEVO_MVS_PATCH_OPTIMIZER_INL_H_
#endif

#include <algorithm>

#include "mvs/internal/patch_round.h"
#include "mvs/internal/warp-inl.h"

HWY_BEFORE_NAMESPACE();
namespace relievo::HWY_NAMESPACE {

constexpr int kPatchRadius = 2;  // In samples.
constexpr int kPatchWidth = 2 * kPatchRadius + 1;
// The intensity difference to the center at which the bilateral weight of a sample is 1/4.
constexpr float kBilateralScale = 12;
constexpr float kMinPatchNcc = 0.6F;  // A patch is visible in the source views above this NCC.

// The samples of a patch in the reference image. Bilateral weights prevent a patch next to an edge
// from being matched by the texture on the other side.
struct PatchWindow {
  HWY_INLINE PatchWindow(const PatchRound& round, Floats column, Floats row) : x(column), y(row) {
    constexpr float kLowTextureVariance = 8;  // Below it, the sample spacing is doubled.
    LoadSamples(round, Splat(1));
    const auto has_low_texture = variance < Splat(kLowTextureVariance);
    if (!hn::AllFalse(kF, has_low_texture)) {
      LoadSamples(round, hn::IfThenElse(has_low_texture, Splat(2), spacing_px));
    }
  }

  HWY_INLINE void LoadSamples(const PatchRound& round, Floats new_spacing_px) {
    spacing_px = new_spacing_px;
    const auto load_sample = [&](int i, int j) HWY_ATTR {
      const auto offset_and_clamp = [&](Floats origin, int offset, int size_px) HWY_ATTR {
        return hn::Clamp(hn::MulAdd(Splat(static_cast<float>(offset)), spacing_px, origin),
                         Splat(0), Splat(static_cast<float>(size_px - 1)));
      };
      return GatherLanes(kF, round.gray.data,
                         ComputePixelIndex(offset_and_clamp(x, i, round.gray.width),
                                           offset_and_clamp(y, j, round.gray.height),
                                           static_cast<int>(round.gray.stride)));
    };
    const Floats center = load_sample(0, 0);
    Floats weight_sum = Splat(0), weighted_sum = Splat(0);
    HWY_UNROLL(25)
    for (int k = 0; k < kPatchWidth * kPatchWidth; ++k) {
      intensity[k] =
          load_sample(k % kPatchWidth - kPatchRadius, k / kPatchWidth - kPatchRadius) - center;
      const Floats difference = intensity[k] * Splat(1 / kBilateralScale);
      const Floats denominator = hn::MulAdd(difference, difference, Splat(1));
      weight[k] = Splat(1) / (denominator * denominator);
      weight_sum += weight[k];
      weighted_sum = hn::MulAdd(weight[k], intensity[k], weighted_sum);
    }
    const Floats normalizer = Splat(1) / weight_sum;
    variance = Splat(0);
    HWY_UNROLL(25)
    for (int k = 0; k < kPatchWidth * kPatchWidth; ++k) {
      const Floats centered = hn::NegMulAdd(weighted_sum, normalizer, intensity[k]);
      weight[k] *= normalizer;
      intensity[k] = weight[k] * centered;
      variance = hn::MulAdd(intensity[k], centered, variance);
    }
  }

  Floats x, y, spacing_px, variance;
  Floats weight[kPatchWidth * kPatchWidth];     // Normalized to a sum of 1.
  Floats intensity[kPatchWidth * kPatchWidth];  // Minus the weighted mean, times `weight`.
};

// The affine approximation of the plane-induced homography from a patch to a source view.
struct PatchWarp {
  HWY_INLINE PatchWarp(const SourceImageRef& source, const PatchWindow& window,
                       const PatchPlane<Floats>& plane, float inverse_depth_step) {
    const KernelPixelTransfer& transfer = source.transfer;
    const Floats3 projection = ProjectToSource(transfer, window.x, window.y, plane.inverse_depth);
    const Floats inverse_z = Splat(1) / projection.z;
    x = projection.x * inverse_z;
    y = projection.y * inverse_z;
    const auto compute_jacobian = [&](float dx, float dy, float dz, Floats scale,
                                      Floats* jacobian) HWY_ATTR {
      jacobian[0] = hn::NegMulAdd(x, Splat(dz), Splat(dx)) * inverse_z * scale;
      jacobian[1] = hn::NegMulAdd(y, Splat(dz), Splat(dy)) * inverse_z * scale;
    };
    const auto& homography = transfer.infinite_homography;
    compute_jacobian(transfer.epipole[0], transfer.epipole[1], transfer.epipole[2],
                     Splat(inverse_depth_step), jacobian_depth);
    compute_jacobian(homography(0, 0), homography(1, 0), homography(2, 0), window.spacing_px,
                     jacobian_i);
    compute_jacobian(homography(0, 1), homography(1, 1), homography(2, 1), window.spacing_px,
                     jacobian_j);
    const Floats slope_scale = window.spacing_px * Splat(1 / inverse_depth_step);
    is_visible = projection.z > Splat(0);
    for (int axis = 0; axis < 2; ++axis) {
      jacobian_i[axis] =
          hn::MulAdd(jacobian_depth[axis], plane.slope_x * slope_scale, jacobian_i[axis]);
      jacobian_j[axis] =
          hn::MulAdd(jacobian_depth[axis], plane.slope_y * slope_scale, jacobian_j[axis]);
      const Floats half_size_px = Splat(
          0.5F * static_cast<float>((axis == 0 ? source.quads.width : source.quads.height) - 1));
      const Floats extent_px =
          (hn::Abs(jacobian_i[axis]) + hn::Abs(jacobian_j[axis])) * Splat(kPatchRadius);
      is_visible = hn::And(is_visible,
                           hn::AbsDiff(axis == 0 ? x : y, half_size_px) + extent_px < half_size_px);
    }
    // Rejects patches that are back-facing or seen at a grazing angle.
    const Floats signed_area = jacobian_i[0] * jacobian_j[1] - jacobian_i[1] * jacobian_j[0];
    is_visible =
        hn::And(is_visible, signed_area > window.spacing_px * window.spacing_px * Splat(0.15F));
    // Invisible lanes sample pixel (0, 0), which keeps their gathers in bounds.
    for (Floats* value : {&x, &y, jacobian_i, jacobian_i + 1, jacobian_j, jacobian_j + 1}) {
      *value = hn::IfThenElseZero(is_visible, *value);
    }
  }

  Floats x, y;  // The patch center in the source image.
  // The change of (x, y) per sample column i, per sample row j, and per `inverse_depth_step`.
  Floats jacobian_i[2], jacobian_j[2], jacobian_depth[2];
  hn::Mask<FloatTag> is_visible;
};

// The Gauss-Newton normal equations for the inverse depth, in units of `inverse_depth_step`, and
// its two slopes, in those units per sample.
struct PatchNormalEquations {
  Floats gradient[3];
  Floats hessian[6];  // The upper triangle, row-major.
  Floats score;       // The sum over visible views of NCC - `kMinPatchNcc`, scaled to [0, 1] each.

  // Updates only `score` unless `kWithDerivatives`.
  template <bool kWithDerivatives>
  HWY_INLINE void AddSource(const PatchRound& round, const SourceImageRef& source,
                            const PatchWindow& window, const PatchPlane<Floats>& plane) {
    const PatchWarp warp(source, window, plane, round.inverse_depth_step);
    if (hn::AllFalse(kF, warp.is_visible)) return;
    const Floats zero = Splat(0);
    // Weighted sums of products of the reference intensity r, the source intensity s, and the
    // derivatives g of s with respect to the three parameters.
    Floats sum_s = zero, sum_ss = zero, sum_rs = zero;
    Floats sum_g[3] = {zero, zero, zero}, sum_sg[3] = {zero, zero, zero},
           sum_rg[3] = {zero, zero, zero};
    Floats sum_gg[6] = {zero, zero, zero, zero, zero, zero};
    HWY_UNROLL(25)
    for (int k = 0; k < kPatchWidth * kPatchWidth; ++k) {
      const int column = k % kPatchWidth - kPatchRadius, row = k / kPatchWidth - kPatchRadius;
      const Floats i = Splat(static_cast<float>(column)), j = Splat(static_cast<float>(row));
      const Floats x = hn::MulAdd(i, warp.jacobian_i[0], hn::MulAdd(j, warp.jacobian_j[0], warp.x));
      const Floats y = hn::MulAdd(i, warp.jacobian_i[1], hn::MulAdd(j, warp.jacobian_j[1], warp.y));
      const Ints left = hn::ConvertTo(kI, x), top = hn::ConvertTo(kI, y);
      const Ints quad =
          GatherLanes(kI, source.quads.data, top * hn::Set(kI, source.quads.width) + left);
      const Floats fraction_x = x - hn::ConvertTo(kF, left),
                   fraction_y = y - hn::ConvertTo(kF, top);
      const Floats top_gradient_x = ExtractByte<1>(quad) - ExtractByte<0>(quad);
      const Floats bottom_gradient_x = ExtractByte<3>(quad) - ExtractByte<2>(quad);
      const Floats top_intensity = hn::MulAdd(top_gradient_x, fraction_x, ExtractByte<0>(quad));
      const Floats gradient_y =
          hn::MulAdd(bottom_gradient_x, fraction_x, ExtractByte<2>(quad)) - top_intensity;
      const Floats intensity = hn::MulAdd(gradient_y, fraction_y, top_intensity);
      const Floats weighted_intensity = window.weight[k] * intensity;
      sum_s += weighted_intensity;
      sum_ss = hn::MulAdd(weighted_intensity, intensity, sum_ss);
      sum_rs = hn::MulAdd(window.intensity[k], intensity, sum_rs);
      if constexpr (kWithDerivatives) {
        const Floats depth_derivative =
            hn::MulAdd(Lerp(top_gradient_x, bottom_gradient_x, fraction_y), warp.jacobian_depth[0],
                       gradient_y * warp.jacobian_depth[1]);
        const Floats derivatives[3] = {depth_derivative, depth_derivative * i,
                                       depth_derivative * j};
        for (int p = 0, entry = 0; p < 3; ++p) {
          const Floats weighted_derivative = window.weight[k] * derivatives[p];
          sum_g[p] += weighted_derivative;
          sum_sg[p] = hn::MulAdd(weighted_derivative, intensity, sum_sg[p]);
          sum_rg[p] = hn::MulAdd(window.intensity[k], derivatives[p], sum_rg[p]);
          for (int q = p; q < 3; ++q, ++entry) {
            sum_gg[entry] = hn::MulAdd(weighted_derivative, derivatives[q], sum_gg[entry]);
          }
        }
      }
    }
    const Floats noise_variance = Splat(TileCorrelator::kNoiseVariance);
    const Floats inverse_variance =
        Splat(1) / (hn::Abs(hn::NegMulAdd(sum_s, sum_s, sum_ss)) + noise_variance);
    const Floats ncc_normalizer = hn::Sqrt(inverse_variance / (window.variance + noise_variance));
    const Floats ncc = hn::IfThenElseZero(warp.is_visible, sum_rs * ncc_normalizer);
    const Floats min_ncc = Splat(kMinPatchNcc);
    score += hn::Max(ncc - min_ncc, zero) * Splat(1 / (1 - kMinPatchNcc));
    if constexpr (kWithDerivatives) {
      // The derivative of -log(1 - NCC), attenuated at a low NCC, which indicates occlusion.
      const Floats robust_weight = hn::Max(ncc - Splat(0.3F), zero) / (Splat(1.05F) - ncc);
      for (int p = 0, entry = 0; p < 3; ++p) {
        const Floats variance_term =
            hn::NegMulAdd(sum_s, sum_g[p], sum_sg[p]) * inverse_variance * ncc;
        gradient[p] += hn::IfThenElseZero(
            warp.is_visible, robust_weight * (sum_rg[p] * ncc_normalizer - variance_term));
        for (int q = p; q < 3; ++q, ++entry) {
          hessian[entry] += hn::IfThenElseZero(
              warp.is_visible,
              robust_weight * inverse_variance * hn::NegMulAdd(sum_g[p], sum_g[q], sum_gg[entry]));
        }
      }
    }
  }

  // Solves by eliminating the inverse depth (Schur complement), and updates `plane`. The slopes are
  // weakly constrained by 5x5 samples, so they are damped and converge over successive expansions.
  HWY_INLINE void ApplyStep(const PatchRound& round, Floats spacing_px,
                            PatchPlane<Floats>& plane) const {
    const Floats damping = hn::MulAdd(hessian[0], Splat(4), Splat(1e-3F));
    const Floats inverse_pivot = Splat(1) / (hessian[0] + Splat(1e-3F));
    const Floats factor_i = hessian[1] * inverse_pivot, factor_j = hessian[2] * inverse_pivot;
    const Floats schur_ii = hessian[3] + damping - factor_i * hessian[1],
                 schur_ij = hessian[4] - factor_i * hessian[2];
    const Floats schur_jj = hessian[5] + damping - factor_j * hessian[2];
    const Floats rhs_i = gradient[1] - factor_i * gradient[0],
                 rhs_j = gradient[2] - factor_j * gradient[0];
    const Floats inverse_determinant = Splat(1) / (schur_ii * schur_jj - schur_ij * schur_ij);
    const auto clamp_magnitude = [](Floats value, float limit) HWY_ATTR {
      return hn::Clamp(value, Splat(-limit), Splat(limit));
    };
    const Floats update_i =
        clamp_magnitude((rhs_i * schur_jj - rhs_j * schur_ij) * inverse_determinant, 0.25F);
    const Floats update_j =
        clamp_magnitude((rhs_j * schur_ii - rhs_i * schur_ij) * inverse_determinant, 0.25F);
    const Floats inverse_depth_step = Splat(round.inverse_depth_step);
    plane.inverse_depth +=
        clamp_magnitude(gradient[0] * inverse_pivot - factor_i * update_i - factor_j * update_j,
                        1) *
        inverse_depth_step;
    plane.slope_x += update_i * inverse_depth_step / spacing_px;
    plane.slope_y += update_j * inverse_depth_step / spacing_px;
  }
};

// Updates `plane` by one Gauss-Newton step, and returns its score in [0, 255].
HWY_INLINE Floats OptimizePatch(const PatchRound& round, Floats x, Floats y,
                                PatchPlane<Floats>& plane) {
  const PatchWindow window(round, x, y);
  const Floats zero = Splat(0);
  const PatchNormalEquations zero_equations{
      {zero, zero, zero}, {zero, zero, zero, zero, zero, zero}, zero};
  auto is_valid = window.variance > Splat(2 * TileCorrelator::kNoiseVariance);
  if (hn::AllFalse(kF, is_valid)) return zero;
  // One step suffices, because `plane` is initialized from an optimized parent.
  PatchNormalEquations equations = zero_equations;
  for (const SourceImageRef& source : round.sources) {
    equations.AddSource<true>(round, source, window, plane);
  }
  equations.ApplyStep(round, window.spacing_px, plane);
  is_valid = hn::And(is_valid, equations.hessian[0] > zero);
  if (hn::AllFalse(kF, is_valid)) return zero;
  equations = zero_equations;
  for (const SourceImageRef& source : round.sources) {
    equations.AddSource<false>(round, source, window, plane);
  }
  const auto saturation_score = static_cast<float>(std::min(round.sources.count, 4));
  return hn::IfThenElseZero(
      is_valid, hn::Min(equations.score / Splat(saturation_score), Splat(1)) * Splat(255));
}

}  // namespace relievo::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

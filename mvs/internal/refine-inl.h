// The Newton step of depth refinement. Compiled once per Highway target.
#if defined(RELIEVO_MVS_REFINE_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef RELIEVO_MVS_REFINE_INL_H_
#undef RELIEVO_MVS_REFINE_INL_H_
#else
#define RELIEVO_MVS_REFINE_INL_H_
#endif

#include "mvs/internal/kernel_args.h"
#include "relievo/core/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace relievo::HWY_NAMESPACE {

constexpr float kFiniteDifferencePx = 0.5F;

// A quadratic model of the sum over source views of -log(1 - NCC), as a function of the inverse
// depth update in units of `max_update`.
struct NccParabola {
  Floats slope, curvature;
  Floats max_ncc;

  // Adds one source view, from its NCC at inverse depth offsets of -delta, 0 and +delta.
  // `deltas_per_unit` is `max_update` / delta.
  HWY_INLINE void AddSource(Floats ncc_minus, Floats ncc_center, Floats ncc_plus,
                            Floats deltas_per_unit) {
    constexpr float kMinVisibleNcc = 0.4F;  // Below it, the pixel is treated as occluded.
    const Floats peak_ncc = hn::Max(ncc_center, hn::Max(ncc_minus, ncc_plus));
    const auto is_visible =
        hn::AndNot(hn::IsNaN(ncc_minus + ncc_center + ncc_plus), peak_ncc > Splat(kMinVisibleNcc));
    const Floats weight =
        (peak_ncc - Splat(kMinVisibleNcc)) / (Splat(1.02F) - peak_ncc) * deltas_per_unit;
    const Floats first_difference = (ncc_plus - ncc_minus) * Splat(0.5F);
    // Far from the maximum the NCC is not concave; the lower bound limits the step to 2 * delta.
    const Floats second_difference = hn::Max(ncc_center + ncc_center - ncc_minus - ncc_plus,
                                             hn::Abs(first_difference) * Splat(0.5F));
    slope += hn::IfThenElseZero(is_visible, weight * first_difference);
    curvature += hn::IfThenElseZero(is_visible, weight * second_difference * deltas_per_unit);
    max_ncc = hn::Max(max_ncc, hn::IfThenElseZero(is_visible, peak_ncc));
  }

  HWY_INLINE void StoreNewtonStep(const RefineKernelArgs& args, int x, int y) const {
    const int max_count = args.output.width - x;
    const Floats weight = curvature + Splat(1e-3F);
    const Floats update = hn::Clamp(slope / weight, Splat(-1), Splat(1));
    StoreFloats(hn::MulAdd(update, Splat(args.max_update), LoadFloats(args.surface.At(x, y))),
                args.output.At(x, y), max_count);
    StoreFloats(weight, args.weight.At(x, y), max_count);
    StoreFloats(max_ncc, args.max_ncc.At(x, y), max_count);
  }
};

}  // namespace relievo::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

// Converts sums over a window to NCC, SAD and SSD costs.
// Highway includes this header once per target, hence the toggled include guard.
#if defined(RELIEVO_STEREO_WINDOW_COST_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef RELIEVO_STEREO_WINDOW_COST_INL_H_
#undef RELIEVO_STEREO_WINDOW_COST_INL_H_
#else
#define RELIEVO_STEREO_WINDOW_COST_INL_H_
#endif

#include "relievo/core/vector-inl.h"
#include "relievo/stereo/window_cost.h"

HWY_BEFORE_NAMESPACE();
namespace relievo::HWY_NAMESPACE {

constexpr int kWindowSize = 2 * kWindowRadius + 1;
constexpr float kWindowArea = kWindowSize * kWindowSize;
constexpr float kNoiseEnergy = TileCorrelator::kNoiseVariance * kWindowArea;

// Adds one pixel to `moments`: the sums of source, source^2 and reference * source.
HWY_INLINE void AccumulateMoments(Floats reference, Floats source, Floats* moments) {
  moments[0] += source;
  moments[1] = hn::MulAdd(source, source, moments[1]);
  moments[2] = hn::MulAdd(reference, source, moments[2]);
}

// Computes the sums of 2 vertically adjacent windows from the sums of their 6 rows.
template <int kSumCount>
HWY_INLINE void SumAdjacentWindows(const Floats (*row_sums)[kSumCount], Floats* upper_sums,
                                   Floats* lower_sums) {
  static_assert(kWindowSize == 5);
  for (int i = 0; i < kSumCount; ++i) {
    const Floats overlap_sum =
        (row_sums[1][i] + row_sums[2][i]) + (row_sums[3][i] + row_sums[4][i]);
    upper_sums[i] = overlap_sum + row_sums[0][i];
    lower_sums[i] = overlap_sum + row_sums[5][i];
  }
}

// Returns area * (window variance + noise variance). Rounding can make the window variance
// negative, hence the absolute value.
HWY_INLINE Floats ComputeWindowEnergy(const Floats* moments) {
  return hn::Abs(hn::NegMulAdd(moments[0] * Splat(1 / kWindowArea), moments[0], moments[1])) +
         Splat(kNoiseEnergy);
}

// The statistics of a reference window that NCC needs.
struct ReferenceWindow {
  Floats mean, inverse_norm;
  Floats out_of_view_correlation;  // Used where the source window contains NaN.

  // `moments` are those of the reference window paired with itself.
  static HWY_INLINE ReferenceWindow FromMoments(const Floats* moments) {
    const Floats inverse_energy = Splat(1) / ComputeWindowEnergy(moments);
    const Floats signal_fraction = hn::NegMulAdd(Splat(kNoiseEnergy), inverse_energy, Splat(1));
    return {moments[0] * Splat(1 / kWindowArea), hn::Sqrt(inverse_energy),
            signal_fraction * signal_fraction * Splat(TileCorrelator::kOutOfViewCorrelation)};
  }

  HWY_INLINE Floats ComputeCorrelation(const Floats* moments) const {
    return hn::NegMulAdd(mean, moments[0], moments[2]) * inverse_norm /
           hn::Sqrt(ComputeWindowEnergy(moments));
  }

  HWY_INLINE Floats ComputeCost(const Floats* moments) const {
    const Floats raw_correlation = ComputeCorrelation(moments);
    const Floats correlation =
        hn::IfThenElse(hn::IsNaN(raw_correlation), out_of_view_correlation, raw_correlation);
    return hn::NegMulAdd(hn::Max(correlation, Splat(0)), Splat(kMaxCost), Splat(kMaxCost));
  }
};

template <bool kIsSquared>
HWY_INLINE void AccumulateDifference(Floats a, Floats b, Floats* sum) {
  *sum = kIsSquared ? hn::MulAdd(a - b, a - b, *sum) : *sum + hn::AbsDiff(a, b);
}

template <bool kIsSquared>
HWY_INLINE Floats ComputeDifferenceCost(Floats sum) {
  const Floats mean = sum * Splat(1 / kWindowArea);
  const Floats cost = (kIsSquared ? hn::Sqrt(mean) : mean) * Splat(kDifferenceGain);
  return hn::IfThenElse(hn::IsNaN(cost), Splat(kOutOfViewCost), hn::Min(cost, Splat(kMaxCost)));
}

}  // namespace relievo::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

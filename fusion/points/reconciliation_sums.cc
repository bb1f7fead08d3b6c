#include "fusion/points/reconciliation_sums.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "fusion/points/reconciliation_sums.cc"
#include <hwy/foreach_target.h>

#include "fusion/points/depth_comparison-inl.h"

HWY_BEFORE_NAMESPACE();
namespace relievo::HWY_NAMESPACE {

void AccumulateReconciliation(const View& reference_view, const DepthMap& reference,
                              const View& source_view, const DepthMap& source,
                              bool is_source_preferred, ReconciliationSums& sums) {
  // Below it, the nearer view counts as the better one.
  constexpr float kMinStddevFootprints = 0.3F;
  constexpr float kMaxInlierStddevs = 3;
  // Wide, since the errors have long tails, and a duplicate surface is worse than a thinner cloud.
  constexpr float kMaxRedundantStddevs = 16;
  const auto source_inverse_fx = static_cast<float>(1 / source_view.camera.fx);
  const float min_precision_ratio = is_source_preferred ? 1 - 1e-6F : 1 + 1e-6F;
  const DepthComparator comparator(reference_view, reference, source_view, source);
  comparator.CompareRows([&](int x, int y, const DepthComparison& comparison) HWY_ATTR {
    const auto is_valid = comparison.is_valid;
    const Floats residual = comparison.residual;
    const Floats stddev =
        hn::Max(LoadStddev(reference, x, y), Splat(kMinStddevFootprints)) * comparison.footprint;
    // Each standard deviation depends on its own pixel alone, so the pixels of all views are
    // totally ordered, and two of them never make each other redundant.
    const Floats source_stddev =
        hn::Max(GatherStddev(source, comparison.source_index), Splat(kMinStddevFootprints)) *
        (comparison.source_depth * Splat(source_inverse_fx));
    const Floats precision_ratio = stddev / source_stddev;
    const Floats tolerance =
        Splat(kMaxInlierStddevs) * hn::Sqrt(stddev * stddev + source_stddev * source_stddev);
    const auto is_inlier = hn::And(is_valid, hn::Abs(residual) < tolerance);
    const Floats weight = precision_ratio * precision_ratio;
    AddWhere(is_valid, Splat(1), sums.compared_count.At(x, y));
    AddWhere(is_inlier, weight, sums.inlier_weight.At(x, y));
    AddWhere(is_inlier, weight * residual * comparison.relative_depth_per_residual,
             sums.relative_depth_correction.At(x, y));
    AddWhere(is_inlier, hn::Min(precision_ratio, Splat(1)), sums.support.At(x, y));
    AddWhere(hn::And(is_valid, residual > tolerance), hn::Min(precision_ratio, Splat(2)),
             sums.conflict.At(x, y));
    const auto is_same_surface =
        hn::And(is_valid, hn::Abs(residual) < stddev * Splat(kMaxRedundantStddevs));
    AddWhere(hn::And(is_same_surface, precision_ratio > Splat(min_precision_ratio)), Splat(1),
             sums.better_view_count.At(x, y));
  });
}

}  // namespace relievo::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace relievo {

HWY_EXPORT(AccumulateReconciliation);

ReconciliationSums::ReconciliationSums(const PinholeCamera& camera) {
  for (PaddedImage<float>* sum : {&compared_count, &inlier_weight, &relative_depth_correction,
                                  &support, &conflict, &better_view_count}) {
    *sum = PaddedImage<float>::CreateFilled(camera.width, camera.height, 0, 0);
  }
}

void ReconciliationSums::AddView(const View& reference_view, const DepthMap& reference,
                                 const View& source_view, const DepthMap& source,
                                 bool is_source_preferred) {
  HWY_DYNAMIC_DISPATCH(AccumulateReconciliation)(reference_view, reference, source_view, source,
                                                 is_source_preferred, *this);
}

}  // namespace relievo
#endif

#include "fusion/points/consistency_votes.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "fusion/points/consistency_votes.cc"
#include <hwy/foreach_target.h>

#include "fusion/points/depth_comparison-inl.h"

HWY_BEFORE_NAMESPACE();
namespace relievo::HWY_NAMESPACE {

// Returns the weight in [0, 1] of a consistent view. Views with a small triangulation angle share
// their errors, and at a disparity of a few pixels almost any two depths are consistent.
HWY_INLINE Floats ComputeVoteWeight(Floats sine, Floats disparity_px) {
  constexpr float kFullWeightSine = 0.115F;  // About 7 degrees.
  constexpr float kMinDisparityPx = 2, kFullWeightDisparityPx = 10;
  return hn::Clamp(sine * Splat(1 / kFullWeightSine), Splat(0.2F), Splat(1)) *
         hn::Clamp((disparity_px - Splat(kMinDisparityPx)) *
                       Splat(1 / (kFullWeightDisparityPx - kMinDisparityPx)),
                   Splat(0), Splat(1));
}

// Returns the weight in [0, 1] with which a source view contradicts a point. A source surface far
// in front of the point is an occluder. One slightly in front or behind is the same surface, so one
// of the two depths is an outlier, unless the triangulation angle is too small to tell.
HWY_INLINE Floats ComputeConflictWeight(const DepthComparison& comparison, Floats tolerance) {
  constexpr float kFullWeightSquaredSine = 0.022F;  // About 8.5 degrees.
  const Floats residual = comparison.residual;
  const auto is_conflict =
      hn::And(hn::Abs(residual) > Splat(1.5F) * tolerance, residual > Splat(-12) * tolerance);
  const auto is_free_space_violation = residual > Splat(3) * tolerance;
  return hn::IfThenElseZero(
      is_conflict, hn::IfThenElse(is_free_space_violation, Splat(1),
                                  hn::Min(Splat(1), comparison.squared_sine *
                                                        Splat(1 / kFullWeightSquaredSine))));
}

void AccumulateVotes(const View& reference_view, const DepthMap& reference, const View& source_view,
                     const DepthMap& source, float threshold_footprints, ConsistencySums& sums) {
  constexpr float kWeakTextureFactor = 2;
  constexpr float kMaxWidenedRelativeTolerance = 0.02F;
  const DepthComparator comparator(reference_view, reference, source_view, source);
  comparator.CompareRows([&](int x, int y, const DepthComparison& comparison) HWY_ATTR {
    const Floats confidence = hn::IfThenElseZero(
        comparison.is_valid, GatherBytes(source.confidence, comparison.source_index));
    const Floats residual = comparison.residual;
    const Floats footprint = hn::Max(comparison.footprint, comparison.source_footprint);
    const Floats base_tolerance = Splat(threshold_footprints) * footprint;
    const auto is_weakly_textured =
        hn::Max(confidence, LoadFloats(&reference.confidence(x, y))) < Splat(128);
    const Floats widened_tolerance =
        hn::Min(base_tolerance * Splat(kWeakTextureFactor),
                comparison.depth * Splat(kMaxWidenedRelativeTolerance));
    const Floats tolerance =
        hn::Max(base_tolerance, hn::IfThenElseZero(is_weakly_textured, widened_tolerance));
    const auto is_inlier = hn::And(hn::Abs(residual) < tolerance, comparison.is_valid);
    const Floats residual_footprints = residual / comparison.footprint;
    AddWhere(is_inlier, confidence, sums.inlier_weight.At(x, y));
    AddWhere(is_inlier, confidence * residual * comparison.relative_depth_per_residual,
             sums.relative_depth_correction.At(x, y));
    AddWhere(is_inlier, confidence * residual_footprints * residual_footprints,
             sums.squared_residual.At(x, y));
    AddWhere(is_inlier, confidence * comparison.squared_sine, sums.squared_sine.At(x, y));
    AddWhere(is_inlier, Splat(1), sums.inlier_count.At(x, y));
    const Floats sine = hn::Sqrt(comparison.squared_sine);
    const Floats vote =
        hn::IfThenElse(is_inlier, ComputeVoteWeight(sine, sine * comparison.depth / footprint),
                       hn::Neg(ComputeConflictWeight(comparison, tolerance)));
    AddWhere(comparison.is_valid, vote * confidence, sums.net_support.At(x, y));
  });
}

void ApplyVotesToRow(const ConsistencySums& sums, int y, DepthMap& depth_map) {
  constexpr float kMinNetConfidence = 140;     // A view of maximum confidence contributes 255.
  constexpr float kDisparityStddevPx = 0.05F;  // The part that consistent views have in common.
  const int width = depth_map.depth.width();
  for (int x = 0; x < width; x += kFloatLanes) {
    const int remaining_count = width - x;
    const Floats reference_weight = LoadFloats(&depth_map.confidence(x, y));
    const Floats inlier_weight = LoadFloats(sums.inlier_weight.At(x, y));
    const Floats net_confidence = reference_weight + LoadFloats(sums.net_support.At(x, y));
    const auto is_inlier =
        hn::And(inlier_weight > Splat(0), net_confidence >= Splat(kMinNetConfidence));
    const Floats depth_scale = Splat(1) + LoadFloats(sums.relative_depth_correction.At(x, y)) /
                                              (reference_weight + inlier_weight);
    // Two views of maximum confidence give a probability of 0.8; four give 0.94.
    const Floats odds = net_confidence * net_confidence * Splat(1.0F / (255 * 255));
    StoreFloats(hn::IfThenElseZero(is_inlier, LoadFloats(&depth_map.depth(x, y)) * depth_scale),
                &depth_map.depth(x, y), remaining_count);
    StoreFloats(hn::IfThenElseZero(is_inlier, Splat(255) * odds / (odds + Splat(1))),
                &depth_map.confidence(x, y), remaining_count);
    const Floats view_count = LoadFloats(sums.inlier_count.At(x, y)) + Splat(1);
    const Floats mean_squared_residual =
        LoadFloats(sums.squared_residual.At(x, y)) / (reference_weight + inlier_weight + Splat(1));
    // The second term is a lower bound for few views, whose residuals can be small by chance. The
    // third grows at small triangulation angles. The coefficients were fitted to rendered scenes.
    const Floats effective_view_count =
        (reference_weight + inlier_weight + Splat(1)) * Splat(1.0F / 255);
    const Floats variance =
        hn::MulAdd(mean_squared_residual, Splat(0.8F),
                   Splat(0.8F) / (effective_view_count * effective_view_count)) +
        Splat(kDisparityStddevPx * kDisparityStddevPx * 255) /
            (LoadFloats(sums.squared_sine.At(x, y)) + Splat(1e-3F));
    StoreFloats(hn::IfThenElseZero(is_inlier, view_count), &depth_map.view_count(x, y),
                remaining_count);
    StoreStddev(hn::IfThenElseZero(is_inlier, hn::Sqrt(variance)), x, y, depth_map);
  }
}

}  // namespace relievo::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace relievo {

HWY_EXPORT(AccumulateVotes);
HWY_EXPORT(ApplyVotesToRow);

ConsistencyVotes::ConsistencyVotes(const View& view, float threshold_footprints,
                                   DepthMap& depth_map)
    : view_(view), threshold_footprints_(threshold_footprints), depth_map_(&depth_map) {
  for (PaddedImage<float>* sum :
       {&sums_.net_support, &sums_.inlier_weight, &sums_.relative_depth_correction,
        &sums_.squared_residual, &sums_.squared_sine, &sums_.inlier_count}) {
    *sum = PaddedImage<float>::CreateFilled(view.camera.width, view.camera.height, 0, 0);
  }
}

void ConsistencyVotes::AddSource(const View& source_view, const DepthMap& source) {
  HWY_DYNAMIC_DISPATCH(AccumulateVotes)(view_, *depth_map_, source_view, source,
                                        threshold_footprints_, sums_);
}

void ConsistencyVotes::ApplyVotes() {
  depth_map_->view_count = {view_.camera.width, view_.camera.height};
  depth_map_->stddev = {view_.camera.width, view_.camera.height};
  for (int y = 0; y < view_.camera.height; ++y)
    HWY_DYNAMIC_DISPATCH(ApplyVotesToRow)(sums_, y, *depth_map_);
}

}  // namespace relievo
#endif

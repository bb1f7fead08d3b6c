// Merges the depth hypotheses of stereo pairs. Compiled once per Highway target.
#if defined(RELIEVO_MVS_MERGE_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef RELIEVO_MVS_MERGE_INL_H_
#undef RELIEVO_MVS_MERGE_INL_H_
#else
#define RELIEVO_MVS_MERGE_INL_H_
#endif

#include <algorithm>

#include "mvs/internal/kernel_args.h"
#include "relievo/core/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace relievo::HWY_NAMESPACE {

struct DepthHypothesis {
  Floats inverse_depth;
  Floats confidence;  // In (0, 1), or 0 where the pair has no label.
};

HWY_INLINE DepthHypothesis LoadHypothesis(const MergeKernelArgs::Pair& pair, int x, int y) {
  const Floats label = LoadFloats(&pair.label(x, y));
  const Floats confidence = LoadFloats(&pair.confidence(x, y));
  const auto is_invalid = hn::IsNaN(label);
  return {hn::IfThenZeroElse(is_invalid, label * Splat(pair.inverse_depth_step)),
          hn::IfThenZeroElse(is_invalid, (confidence + Splat(0.5F)) * Splat(1.0F / 256))};
}

HWY_INLINE void ComputePixels(const MergeKernelArgs& args, int x, int y) {
  const auto& pairs = args.pairs;
  const int width = args.output.width;
  Floats best_support = Splat(0), best_inverse_depth = Splat(0), best_step = Splat(0);
  for (const MergeKernelArgs::Pair& candidate_pair : pairs) {
    const DepthHypothesis candidate = LoadHypothesis(candidate_pair, x, y);
    // The initial value breaks ties between candidates with the same inliers.
    Floats support = candidate.confidence * Splat(1.0F / 64);
    for (const MergeKernelArgs::Pair& pair : pairs) {
      const DepthHypothesis hypothesis = LoadHypothesis(pair, x, y);
      const Floats tolerance =
          Splat(std::max(candidate_pair.inverse_depth_step, pair.inverse_depth_step));
      support += hn::IfThenElseZero(
          hn::AbsDiff(hypothesis.inverse_depth, candidate.inverse_depth) <= tolerance,
          hypothesis.confidence);
    }
    const auto is_better = hn::And(support > best_support, candidate.confidence > Splat(0));
    best_support = hn::IfThenElse(is_better, support, best_support);
    best_inverse_depth = hn::IfThenElse(is_better, candidate.inverse_depth, best_inverse_depth);
    best_step = hn::IfThenElse(is_better, Splat(candidate_pair.inverse_depth_step), best_step);
  }
  Floats weighted_sum = Splat(0), weight_sum = Splat(1e-9F);
  Floats error_probability = Splat(1), outlier_support = Splat(0);
  for (const MergeKernelArgs::Pair& pair : pairs) {
    const DepthHypothesis hypothesis = LoadHypothesis(pair, x, y);
    const auto is_inlier = hn::AbsDiff(hypothesis.inverse_depth, best_inverse_depth) <=
                           hn::Max(best_step, Splat(pair.inverse_depth_step));
    const Floats inlier_confidence = hn::IfThenElseZero(is_inlier, hypothesis.confidence);
    const float precision = pairs[0].inverse_depth_step / pair.inverse_depth_step;
    const Floats weight = inlier_confidence * Splat(precision * precision);
    weighted_sum = hn::MulAdd(weight, hypothesis.inverse_depth, weighted_sum);
    weight_sum += weight;
    error_probability *= Splat(1) - inlier_confidence;
    outlier_support += (hypothesis.confidence - inlier_confidence) * hypothesis.confidence;
  }
  const Floats inlier_ratio = best_support / (best_support + outlier_support + Splat(1e-9F));
  StoreFloats(weighted_sum / weight_sum, &args.output(x, y), width - x);
  StoreFloats((Splat(1) - error_probability) * inlier_ratio * Splat(255), &args.confidence(x, y),
              width - x);
}

}  // namespace relievo::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

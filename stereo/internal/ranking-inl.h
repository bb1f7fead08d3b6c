// Selects the best and second-best label of a pixel.
// Highway includes this header once per target, hence the toggled include guard.
#if defined(RELIEVO_STEREO_RANKING_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef RELIEVO_STEREO_RANKING_INL_H_
#undef RELIEVO_STEREO_RANKING_INL_H_
#else
#define RELIEVO_STEREO_RANKING_INL_H_
#endif

#include "stereo/internal/candidates-inl.h"

HWY_BEFORE_NAMESPACE();
namespace relievo::HWY_NAMESPACE {

// Returns the uniqueness margin `second_min_sum` - `min_sum`, normalized by `volume_count`, the
// number of summed cost volumes. `second_min_sum` excludes the best label and its 2 neighbors.
HWY_INLINE Words ComputeUniquenessMargin(Words min_sum, Words second_min_sum, int volume_count) {
  return hn::ShiftRight<2>(hn::Min(second_min_sum - min_sum, SplatWord(2047)) *
                           SplatWord(8 / volume_count));
}

// Refines `label` by equiangular line fitting. `lower_cost_delta` and `upper_cost_delta` are the
// costs of the previous and next label minus the cost of `label`.
HWY_INLINE Floats RefineSubpixel(Ints label, Ints lower_cost_delta, Ints upper_cost_delta) {
  const Floats lower_delta = hn::ConvertTo(kF, lower_cost_delta);
  const Floats upper_delta = hn::ConvertTo(kF, upper_cost_delta);
  const Floats slope = hn::Max(hn::Max(lower_delta, upper_delta), Splat(1));
  return hn::ConvertTo(kF, label) +
         hn::Clamp((lower_delta - upper_delta) / (slope + slope), Splat(-0.5F), Splat(0.5F));
}

// The next finer level also searches a second-best label whose score exceeds this threshold, a
// probability of about 1/8.
constexpr int kSecondBestScoreThreshold = static_cast<int>(-2 * Forest::kScorePerLogit);

// The scores and label indices of the 2 highest-scoring candidates.
struct TopTwoCandidates {
  Words best_score, best_index, second_score, second_index;

  HWY_INLINE void AddCandidate(Words score, Words label_index) {
    score =
        hn::IfThenElse(label_index == SplatWord(kInvalidLabelIndex), SplatWord(INT16_MIN), score);
    const Words lower_score = hn::Min(score, best_score);
    second_index =
        hn::IfThenElse(lower_score > second_score,
                       hn::IfThenElse(score > best_score, best_index, label_index), second_index);
    second_score = hn::Max(lower_score, second_score);
    best_index = hn::IfThenElse(score > best_score, label_index, best_index);
    best_score = hn::Max(score, best_score);
  }
};

}  // namespace relievo::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

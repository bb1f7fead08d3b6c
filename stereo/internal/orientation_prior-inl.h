// The orientation prior's term in the SGM-P recurrence.
// Highway includes this header once per target, hence the toggled include guard.
#if defined(RELIEVO_STEREO_ORIENTATION_PRIOR_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef RELIEVO_STEREO_ORIENTATION_PRIOR_INL_H_
#undef RELIEVO_STEREO_ORIENTATION_PRIOR_INL_H_
#else
#define RELIEVO_STEREO_ORIENTATION_PRIOR_INL_H_
#endif

#include "stereo/internal/engine_common.h"
#include "stereo/internal/integer_vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace relievo::HWY_NAMESPACE {

// Returns the label difference (-1, 0 or 1) of the surface nearest to `label`, from the previous
// pixel along `direction` to (`x`, `y`).
template <typename SurfaceList>
HWY_INLINE Words ComputePriorShift(const SurfaceList& surfaces, PathDirection direction, int x,
                                   int y, int label) {
  Words min_distance = SplatWord(INT16_MAX);
  Words shift = SplatWord(0);
  for (const auto& surface : surfaces) {
    const Words current_label = LoadWords(surface.At(x, y));
    const Words previous_label = LoadWords(surface.At(x - direction.dx, y - direction.dy));
    const Words distance = hn::Abs(current_label - SplatWord(label));
    shift = hn::IfThenElse(distance < min_distance, current_label - previous_label, shift);
    min_distance = hn::Min(min_distance, distance);
  }
  // A larger difference is a discontinuity, not a slant.
  return hn::IfThenZeroElse(hn::Abs(shift) > SplatWord(1), shift);
}

}  // namespace relievo::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

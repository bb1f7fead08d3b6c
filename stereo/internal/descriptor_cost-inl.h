// Converts the dot product of two learned descriptors to a matching cost.
// Highway includes this header once per target, hence the toggled include guard.
#if defined(RELIEVO_STEREO_DESCRIPTOR_COST_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef RELIEVO_STEREO_DESCRIPTOR_COST_INL_H_
#undef RELIEVO_STEREO_DESCRIPTOR_COST_INL_H_
#else
#define RELIEVO_STEREO_DESCRIPTOR_COST_INL_H_
#endif

#include "relievo/stereo/descriptor_cost.h"
#include "stereo/internal/integer_vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace relievo::HWY_NAMESPACE {

HWY_INLINE Words ComputeDescriptorCost(Words dot_product) {
  constexpr int kSquaredNorm = kDescriptorNorm * kDescriptorNorm;
  // Quantization can make a descriptor's norm exceed `kDescriptorNorm`, hence the clamp.
  const Words cosine_distance =
      SplatWord(kSquaredNorm) -
      hn::Min(hn::Max(dot_product, SplatWord(-kSquaredNorm)), SplatWord(kSquaredNorm));
  return hn::Min(hn::MulHigh(cosine_distance, SplatWord((kDescriptorGain << 16) / kSquaredNorm)),
                 SplatWord(kMaxCost));
}

}  // namespace relievo::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

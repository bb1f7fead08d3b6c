// The census transform.
// Highway includes this header once per target, hence the toggled include guard.
#if defined(RELIEVO_STEREO_CENSUS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef RELIEVO_STEREO_CENSUS_INL_H_
#undef RELIEVO_STEREO_CENSUS_INL_H_
#else
#define RELIEVO_STEREO_CENSUS_INL_H_
#endif

#include "relievo/stereo/census.h"
#include "stereo/internal/integer_vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace relievo::HWY_NAMESPACE {

constexpr int kCensusPlaneCount = kCensusTaps.size() / 8;

// Intensities are fixed-point numbers. The fractional bits preserve the intensity order in 16-bit
// images and pyramid levels, and the sum of 4 values still fits in an int16_t.
constexpr int kIntensityScale = 32;

// Stores at most `max_lane_count` lanes of `intensity` in fixed point.
HWY_INLINE void StoreFixedPointIntensities(Floats intensity, int16_t* output, int max_lane_count) {
  const hn::Rebind<int16_t, FloatTag> tag{};
  StoreUpTo(hn::DemoteTo(tag, hn::NearestInt(intensity * Splat(kIntensityScale))), tag, output,
            max_lane_count);
}

// Calls `store(plane, bits)` with each byte of the codes of the pixel vector starting at `center`.
template <typename StoreFunction>
HWY_INLINE void ComputeCensusCodes(const int16_t* center, ptrdiff_t stride, StoreFunction store) {
  constexpr auto kTaps = kCensusTaps;  // CUDA device code cannot index a host array.
  const auto load_tap = [&](int dx, int dy)
                            HWY_ATTR { return LoadWords(center + dy * stride + dx); };
  const Words margin = SplatWord(static_cast<int>(kCensusMargin * kIntensityScale));
  const Words neighbor_mean =
      hn::ShiftRight<2>(load_tap(-1, 0) + load_tap(1, 0) + load_tap(0, -1) + load_tap(0, 1));
  const Words center_value = hn::ShiftRight<1>(neighbor_mean + load_tap(0, 0));
  const Words thresholds[2] = {center_value + margin, center_value - margin};
  HWY_UNROLL(4)
  for (int plane = 0; plane < kCensusPlaneCount; ++plane) {
    Words bits = SplatWord(0);
    HWY_UNROLL(8)
    for (int bit = 0; bit < 8; ++bit) {
      const auto [dx, dy] = kTaps[8 * plane + bit];
      bits = bits + bits - hn::VecFromMask(kWordTag, load_tap(dx, dy) < thresholds[bit % 2]);
    }
    store(plane, bits);
  }
}

}  // namespace relievo::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

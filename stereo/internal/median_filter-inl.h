// The kernel of the confidence-weighted median filter.
// Highway includes this header once per target, hence the toggled include guard.
#if defined(RELIEVO_STEREO_MEDIAN_FILTER_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef RELIEVO_STEREO_MEDIAN_FILTER_INL_H_
#undef RELIEVO_STEREO_MEDIAN_FILTER_INL_H_
#else
#define RELIEVO_STEREO_MEDIAN_FILTER_INL_H_
#endif

#include "relievo/stereo/median_filter.h"
#include "stereo/internal/integer_vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace relievo::HWY_NAMESPACE {

// Labels are fixed-point numbers modulo 2^16, so differences below 2048 labels are exact.
constexpr int kLabelScale = 16;
constexpr int kMaxLabelOffset = 1000 * kLabelScale;

constexpr int kFilterTapCount = kFilterTaps.size();

// Stores at most `max_lane_count` lanes of `label` in fixed point. NaN becomes 0.
HWY_INLINE void StoreFixedPointLabels(Floats label, int16_t* output, int max_lane_count) {
  const hn::Rebind<int16_t, FloatTag> tag{};
  const Ints scaled_label =
      hn::NearestInt(hn::IfThenZeroElse(hn::IsNaN(label), label * Splat(kLabelScale)));
  StoreUpTo(hn::DemoteTo(tag, hn::ShiftRight<16>(hn::ShiftLeft<16>(scaled_label))), tag, output,
            max_lane_count);
}

struct FilterSamples {
  Words offsets[kFilterTapCount];  // The tap's label minus the center's label.
  Words weights[kFilterTapCount];  // At most 255.
  Words weight_sum;
};

// Returns the weighted median of the offsets to within 1/4 label. Bisection needs few iterations on
// smooth surfaces.
HWY_INLINE Words ComputeWeightedMedian(const FilterSamples& samples) {
  Words low = SplatWord(0), high = SplatWord(0);
  for (int tap = 0; tap < kFilterTapCount; ++tap) {
    const Words offset =
        hn::IfThenZeroElse(samples.weights[tap] == SplatWord(0), samples.offsets[tap]);
    low = hn::Min(low, offset);
    high = hn::Max(high, offset);
  }
  low = hn::Max(low, SplatWord(-kMaxLabelOffset));
  high = hn::Min(high, SplatWord(kMaxLabelOffset));
  while (true) {
    const auto is_unconverged = high - low > SplatWord(kLabelScale / 2);
    const Words midpoint = hn::ShiftRight<1>(low + high);
    if (hn::AllFalse(kWordTag, is_unconverged)) return midpoint;
    Words upper_weight = SplatWord(0);
    for (int tap = 0; tap < kFilterTapCount; ++tap) {
      upper_weight += hn::IfThenElseZero(samples.offsets[tap] > midpoint, samples.weights[tap]);
    }
    const auto is_in_upper_half = upper_weight + upper_weight > samples.weight_sum;
    low = hn::IfThenElse(hn::And(is_unconverged, is_in_upper_half), midpoint, low);
    high = hn::IfThenElse(hn::AndNot(is_in_upper_half, is_unconverged), midpoint, high);
  }
}

// Filters `kSpanWidth` pixels of `label_map` in place, starting at (`first_x`, `y`). `labels` (in
// fixed point) and `confidence` are padded copies of the unfiltered map with equal strides.
template <int kSpanWidth>
HWY_INLINE void FilterSpan(const ImageSpan<const uint8_t>& guide,
                           const ImageSpan<const int16_t>& labels,
                           const ImageSpan<const uint8_t>& confidence,
                           const uint8_t* similarity_table, int first_x, int y,
                           const LabelMapView& label_map) {
  constexpr auto kTaps = kFilterTaps;  // CUDA device code cannot index a host array.
  alignas(64) uint8_t similarities[kFilterTapCount][kSpanWidth];
  const uint8_t* center_intensities = guide.At(first_x, y);
  for (int tap = 0; tap < kFilterTapCount; ++tap) {
    const uint8_t* tap_intensities =
        center_intensities + kTaps[tap][1] * guide.stride + kTaps[tap][0];
    for (int x = 0; x < kSpanWidth; x += kByteLanes) {
      StoreBytes(LookUpByIntensityDiff(similarity_table, LoadBytes(center_intensities + x),
                                       LoadBytes(tap_intensities + x)),
                 &similarities[tap][x]);
    }
  }
  alignas(64) int16_t medians[kSpanWidth], residual_sums[kSpanWidth], inlier_weights[kSpanWidth],
      similarity_sums[kSpanWidth];
  for (int x = 0; x < kSpanWidth; x += kWordLanes) {
    const int16_t* center_label = labels.At(first_x + x, y);
    const uint8_t* center_confidence = confidence.At(first_x + x, y);
    FilterSamples samples;
    samples.weight_sum = SplatWord(0);
    Words similarity_sum = SplatWord(0);
    for (int tap = 0; tap < kFilterTapCount; ++tap) {
      const ptrdiff_t tap_offset = kTaps[tap][1] * labels.stride + kTaps[tap][0];
      const Words similarity = LoadWords(&similarities[tap][x]);
      samples.offsets[tap] = LoadWords(center_label + tap_offset) - LoadWords(center_label);
      samples.weights[tap] =
          hn::ShiftRight<8>(similarity * LoadWords(center_confidence + tap_offset));
      samples.weight_sum += samples.weights[tap];
      similarity_sum += similarity;
    }
    const Words median = ComputeWeightedMedian(samples);
    Words residual_sum = SplatWord(0), inlier_weight = SplatWord(0);
    for (int tap = 0; tap < kFilterTapCount; ++tap) {
      const Words residual = samples.offsets[tap] - median;
      const Words weight =
          hn::IfThenZeroElse(hn::Abs(residual) > SplatWord(kLabelScale), samples.weights[tap]);
      residual_sum += weight * residual;
      inlier_weight += weight;
    }
    StoreWords(median, medians + x);
    StoreWords(residual_sum, residual_sums + x);
    StoreWords(inlier_weight, inlier_weights + x);
    StoreWords(similarity_sum, similarity_sums + x);
  }
  const auto load_as_floats = [](const int16_t* input) HWY_ATTR {
    return hn::ConvertTo(kF, hn::PromoteTo(kI, hn::LoadU(hn::Rebind<int16_t, FloatTag>(), input)));
  };
  const int width = std::min(int{kSpanWidth}, guide.width - first_x);
  for (int x = 0; x < width; x += kFloatLanes) {
    const Floats inlier_weight = load_as_floats(inlier_weights + x);
    const Floats correction = load_as_floats(medians + x) +
                              load_as_floats(residual_sums + x) / hn::Max(inlier_weight, Splat(1));
    // A vector load could read into the next row, which another thread writes.
    alignas(64) float old_labels[kFloatLanes] = {};
    for (int i = 0; i < kFloatLanes && x + i < width; ++i)
      old_labels[i] = label_map.label(first_x + x + i, y);
    StoreFloats(hn::MulAdd(correction, Splat(1.0F / kLabelScale), LoadFloats(old_labels)),
                &label_map.label(first_x + x, y), width - x);
    // Pixels without a label keep a confidence of 0.
    StoreFloats(
        hn::IfThenZeroElse(hn::IsNaN(LoadFloats(old_labels)),
                           inlier_weight * Splat(258) / load_as_floats(similarity_sums + x)),
        &label_map.confidence(first_x + x, y), width - x);
  }
}

}  // namespace relievo::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

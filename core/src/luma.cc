#include "relievo/core/luma.h"

#include "relievo/core/resample.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/src/luma.cc"
#include <hwy/foreach_target.h>

#include "relievo/core/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace relievo::HWY_NAMESPACE {

inline constexpr size_t kBlockPixelCount = 64;

template <typename Sample>
HWY_INLINE Floats LoadSamples(const Sample* samples) {
  if constexpr (std::is_same_v<Sample, uint16_t>) {
    return hn::ConvertTo(kF, hn::PromoteTo(kI, hn::LoadU(hn::Rebind<Sample, FloatTag>(), samples)));
  } else {
    return LoadFloats(samples);
  }
}

template <typename Sample>
void ConvertBlock(const Sample* samples, int channel_count, float scale, float* luma) {
  std::array<const Sample*, 3> channels = {samples, samples, samples};
  std::array<std::array<Sample, kBlockPixelCount>, 3> planes;
  if (channel_count == 3) {
    // A separate pass, since deinterleaving a full vector costs no more than a partial one.
    const hn::ScalableTag<Sample> tag;
    for (size_t i = 0; i < kBlockPixelCount; i += hn::Lanes(tag)) {
      auto red = hn::Zero(tag), green = red, blue = red;
      hn::LoadInterleaved3(tag, samples + 3 * i, red, green, blue);
      hn::StoreU(red, tag, &planes[0][i]);
      hn::StoreU(green, tag, &planes[1][i]);
      hn::StoreU(blue, tag, &planes[2][i]);
    }
    channels = {planes[0].data(), planes[1].data(), planes[2].data()};
  }
  for (size_t i = 0; i < kBlockPixelCount; i += kFloatLanes) {
    Floats sum = Splat(kLumaWeights[0]) * (Splat(scale) * LoadSamples(channels[0] + i));
    for (const int channel : {1, 2})
      sum += Splat(kLumaWeights[channel]) * (Splat(scale) * LoadSamples(channels[channel] + i));
    hn::StoreU(sum, kF, luma + i);
  }
}

template <typename Sample>
void ConvertSamples(const Sample* samples, int channel_count, float scale, std::span<float> luma) {
  size_t index = 0;
  for (; index + kBlockPixelCount <= luma.size(); index += kBlockPixelCount)
    ConvertBlock(samples + channel_count * index, channel_count, scale, &luma[index]);
  std::array<Sample, 3 * kBlockPixelCount> tail_samples{};
  std::array<float, kBlockPixelCount> tail_luma;
  std::copy(samples + channel_count * index, samples + channel_count * luma.size(),
            tail_samples.begin());
  ConvertBlock(tail_samples.data(), channel_count, scale, tail_luma.data());
  std::copy_n(tail_luma.begin(), luma.size() - index, luma.begin() + index);
}

// Highway cannot export a template.
void ConvertBytes(const uint8_t* samples, int channel_count, float scale, std::span<float> luma) {
  ConvertSamples(samples, channel_count, scale, luma);
}
void ConvertWords(const uint16_t* samples, int channel_count, float scale, std::span<float> luma) {
  ConvertSamples(samples, channel_count, scale, luma);
}
void ConvertFloats(const float* samples, int channel_count, float scale, std::span<float> luma) {
  ConvertSamples(samples, channel_count, scale, luma);
}

}  // namespace relievo::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace relievo {

HWY_EXPORT(ConvertBytes);
HWY_EXPORT(ConvertWords);
HWY_EXPORT(ConvertFloats);

void ConvertToLuma(const uint8_t* samples, int channel_count, float scale, std::span<float> luma) {
  HWY_DYNAMIC_DISPATCH(ConvertBytes)(samples, channel_count, scale, luma);
}

void ConvertToLuma(const uint16_t* samples, int channel_count, float scale, std::span<float> luma) {
  HWY_DYNAMIC_DISPATCH(ConvertWords)(samples, channel_count, scale, luma);
}

void ConvertToLuma(const float* samples, int channel_count, float scale, std::span<float> luma) {
  HWY_DYNAMIC_DISPATCH(ConvertFloats)(samples, channel_count, scale, luma);
}

}  // namespace relievo
#endif

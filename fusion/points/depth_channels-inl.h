// Vector access to the channels of a depth map. Compiled once per Highway target.
#if defined(RELIEVO_FUSION_DEPTH_CHANNELS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef RELIEVO_FUSION_DEPTH_CHANNELS_INL_H_
#undef RELIEVO_FUSION_DEPTH_CHANNELS_INL_H_
#else
#define RELIEVO_FUSION_DEPTH_CHANNELS_INL_H_
#endif

#include "relievo/core/depth_map.h"
#include "relievo/core/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace relievo::HWY_NAMESPACE {

HWY_INLINE Floats GatherBytes(const Image<uint8_t>& image, Ints pixel_index) {
  return ExtractByte<0>(
      hn::GatherOffset(kI, reinterpret_cast<const int32_t*>(image.begin()), pixel_index));
}

// These three convert between `DepthMap::stddev` and pixel footprints.
HWY_INLINE Floats GatherStddev(const DepthMap& depth_map, Ints pixel_index) {
  const Ints packed = hn::GatherOffset(
      kI, reinterpret_cast<const int32_t*>(depth_map.stddev.begin()), pixel_index + pixel_index);
  return hn::ConvertTo(kF, packed & hn::Set(kI, UINT16_MAX)) * Splat(kStddevUnit);
}

HWY_INLINE Floats LoadStddev(const DepthMap& depth_map, int x, int y) {
  const auto packed = hn::LoadU(hn::Rebind<uint16_t, FloatTag>(), &depth_map.stddev(x, y));
  return hn::ConvertTo(kF, hn::PromoteTo(kI, packed)) * Splat(kStddevUnit);
}

HWY_INLINE void StoreStddev(Floats stddev, int x, int y, DepthMap& depth_map) {
  const hn::Rebind<uint16_t, FloatTag> tag{};
  StoreUpTo(hn::DemoteTo(tag, hn::NearestInt(stddev * Splat(1 / kStddevUnit))), tag,
            &depth_map.stddev(x, y), depth_map.stddev.width() - x);
}

}  // namespace relievo::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

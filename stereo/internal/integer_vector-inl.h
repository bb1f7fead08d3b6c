// 8-bit (`Bytes`) and 16-bit (`Words`) SIMD vectors whose lanes are the columns of a tile.
// Highway includes this header once per target, hence the toggled include guard.
#if defined(RELIEVO_STEREO_INTEGER_VECTOR_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef RELIEVO_STEREO_INTEGER_VECTOR_INL_H_
#undef RELIEVO_STEREO_INTEGER_VECTOR_INL_H_
#else
#define RELIEVO_STEREO_INTEGER_VECTOR_INL_H_
#endif

#include "relievo/core/vector-inl.h"
#include "relievo/stereo/cost_source.h"

HWY_BEFORE_NAMESPACE();
namespace relievo::HWY_NAMESPACE {

using ByteTag = hn::CappedTag<uint8_t, kTileSize>;
using WordTag = hn::CappedTag<int16_t, kTileSize>;
using Bytes = hn::Vec<ByteTag>;
using Words = hn::Vec<WordTag>;
inline constexpr ByteTag kByteTag{};
inline constexpr WordTag kWordTag{};
inline constexpr int kByteLanes = hn::MaxLanes(kByteTag);
inline constexpr int kWordLanes = hn::MaxLanes(kWordTag);

HWY_INLINE Bytes SplatByte(int value) { return hn::Set(kByteTag, static_cast<uint8_t>(value)); }
HWY_INLINE Bytes LoadBytes(const uint8_t* input) { return hn::LoadU(kByteTag, input); }
HWY_INLINE void StoreBytes(Bytes value, uint8_t* output) { hn::StoreU(value, kByteTag, output); }

HWY_INLINE Words SplatWord(int value) { return hn::Set(kWordTag, static_cast<int16_t>(value)); }
HWY_INLINE Words LoadWords(const int16_t* input) { return hn::LoadU(kWordTag, input); }
HWY_INLINE Words LoadWords(const uint8_t* input) {
  return hn::PromoteTo(kWordTag, hn::LoadU(hn::Rebind<uint8_t, WordTag>(), input));
}
HWY_INLINE void StoreWords(Words value, int16_t* output) { hn::StoreU(value, kWordTag, output); }
// Saturates `value` to [0, 255].
HWY_INLINE void StoreWords(Words value, uint8_t* output) {
  const hn::Rebind<uint8_t, WordTag> byte_tag{};
  hn::StoreU(hn::DemoteTo(byte_tag, value), byte_tag, output);
}

HWY_INLINE Bytes ComputeAbsDiff(Bytes a, Bytes b) {
  return hn::Or(hn::SaturatedSub(a, b), hn::SaturatedSub(b, a));
}

// Returns 128 + `a` - `b`, saturated to [0, 255].
HWY_INLINE Bytes ComputeBiasedDiff(Bytes a, Bytes b) {
  return hn::SaturatedSub(hn::SaturatedAdd(SplatByte(128), hn::SaturatedSub(a, b)),
                          hn::SaturatedSub(b, a));
}

// Returns `table[index]`. `index` must be less than 16.
HWY_INLINE Bytes LookUp16(const uint8_t* table, Bytes index) {
#if defined(RELIEVO_ONE_LANE) || HWY_TARGET == HWY_SCALAR
  return SplatByte(table[hn::GetLane(index)]);
#else
  return hn::TableLookupBytes(hn::LoadDup128(kByteTag, table), index);
#endif
}

// Returns `table[min(|a - b|, 30) / 2]` for intensities `a` and `b`.
HWY_INLINE Bytes LookUpByIntensityDiff(const uint8_t* table, Bytes a, Bytes b) {
  return LookUp16(table, hn::ShiftRight<1>(hn::Min(ComputeAbsDiff(a, b), SplatByte(30))));
}

}  // namespace relievo::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

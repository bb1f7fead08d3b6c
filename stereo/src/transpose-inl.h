// Transposes a tile of bytes.
// Highway includes this header once per target, hence the toggled include guard.
#if defined(RELIEVO_STEREO_TRANSPOSE_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef RELIEVO_STEREO_TRANSPOSE_INL_H_
#undef RELIEVO_STEREO_TRANSPOSE_INL_H_
#else
#define RELIEVO_STEREO_TRANSPOSE_INL_H_
#endif

#include "stereo/internal/integer_vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace relievo::HWY_NAMESPACE {

#if HWY_TARGET != HWY_SCALAR
// Loads 16 bytes from `input` and, for a 32-byte vector, 16 more from `input + upper_offset`.
template <class D>
HWY_INLINE hn::Vec<D> LoadBlocks(D tag, const uint8_t* input, ptrdiff_t upper_offset) {
  if constexpr (hn::MaxLanes(D()) == 32) {
    const hn::Half<D> half_tag;
    return hn::Combine(tag, hn::LoadU(half_tag, input + upper_offset), hn::LoadU(half_tag, input));
  } else {
    return hn::LoadU(tag, input);
  }
}

// One stage of a transpose within 16-byte blocks: interleaves pairs of rows as lanes of type `T`.
template <typename T, int kRowCount>
HWY_INLINE void InterleaveRows(const Bytes* input, Bytes* output) {
  const hn::Repartition<T, ByteTag> tag;
  for (int i = 0; i < kRowCount / 2; ++i) {
    const auto even_row = hn::BitCast(tag, input[2 * i]);
    const auto odd_row = hn::BitCast(tag, input[2 * i + 1]);
    output[i] = hn::BitCast(kByteTag, hn::InterleaveLower(tag, even_row, odd_row));
    output[i + kRowCount / 2] = hn::BitCast(kByteTag, hn::InterleaveUpper(tag, even_row, odd_row));
  }
}

// Transposes 16 columns of `kByteLanes` rows. If it were inlined into a loop, the compiler would
// spill an induction variable for each of its 48 addresses.
static HWY_NOINLINE void TransposeBlocks(const uint8_t* input, ptrdiff_t input_stride,
                                         uint8_t* output, ptrdiff_t output_stride) {
  Bytes rows[16], scratch[16];
  for (int i = 0; i < 16; ++i, input += input_stride)
    rows[i] = LoadBlocks(kByteTag, input, 16 * input_stride);
  InterleaveRows<uint8_t, 16>(rows, scratch);
  for (int i = 0; i < 16; i += 8) InterleaveRows<uint16_t, 8>(scratch + i, rows + i);
  for (int i = 0; i < 16; i += 4) InterleaveRows<uint32_t, 4>(rows + i, scratch + i);
  for (int i = 0; i < 16; i += 2) InterleaveRows<uint64_t, 2>(scratch + i, rows + i);
  for (int i = 0; i < 16; ++i, output += output_stride) StoreBytes(rows[i], output);
}
#endif

HWY_INLINE void TransposeTile(const uint8_t* HWY_RESTRICT input, ptrdiff_t input_stride,
                              uint8_t* HWY_RESTRICT output, ptrdiff_t output_stride) {
#if HWY_TARGET == HWY_SCALAR
  for (int y = 0; y < kTileSize; ++y) {
    for (int x = 0; x < kTileSize; ++x) output[x * output_stride + y] = input[y * input_stride + x];
  }
#else
  for (int y = 0; y < kTileSize; y += kByteLanes) {
    for (int x = 0; x < kTileSize; x += 16) {
      TransposeBlocks(input + y * input_stride + x, input_stride, output + x * output_stride + y,
                      output_stride);
    }
  }
#endif
}

}  // namespace relievo::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

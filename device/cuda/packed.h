#pragma once

#include "device/cuda/launch.h"

// Packed arithmetic on costs. Hopper GPUs compute the sum or minimum of two 16-bit lanes of a
// register in one instruction.

namespace relievo {

// Broadcasts `value` to both 16-bit halves of a word.
constexpr uint32_t SplatU16x2(uint32_t value) { return value * 0x10001; }

// 4 consecutive costs, widened to 16 bits: `even` holds elements 0 and 2, `odd` elements 1 and 3.
struct U16x4 {
  uint32_t even, odd;

  __device__ static U16x4 FromBytes(uint32_t bytes) {
    return {bytes & SplatU16x2(0xff), __byte_perm(bytes, 0, 0x4341)};
  }
  __device__ uint32_t ToBytes() const { return __byte_perm(even, odd, 0x6240); }
};

// Returns the minimum of the two 16-bit halves of `word`, broadcast to both halves.
__device__ inline uint32_t ReduceMinU16x2(uint32_t word) {
  return __vminu2(word, __byte_perm(word, 0, 0x1032));
}

// Consecutive 32-bit words, aligned for vector loads and stores.
template <int kWordCount>
struct alignas(kWordCount < 4 ? 4 * kWordCount : 16) WordVector {
  uint32_t words[kWordCount];

  __device__ static WordVector Load(const uint8_t* input) {
    return *reinterpret_cast<const WordVector*>(input);
  }
  __device__ void Store(uint8_t* output) const { *reinterpret_cast<WordVector*>(output) = *this; }
};

// Shifts the 16 bytes of `vector` toward index 0 by 1 and stores `byte` at index 15.
__device__ inline void ShiftInByte(WordVector<4>& vector, uint32_t byte) {
  for (int i = 0; i < 4; ++i) {
    vector.words[i] =
        __byte_perm(vector.words[i], i < 3 ? vector.words[(i + 1) % 4] : byte, 0x4321);
  }
}

// Returns a word whose first `valid_byte_count` bytes are 0 and whose other bytes are 255.
__device__ inline uint32_t MakePaddingMask(int valid_byte_count) {
  return valid_byte_count >= 4 ? 0 : ~0U << 8 * max(0, valid_byte_count);
}

// Stores the first `valid_count` of 16 `costs`, padded with 255. Pixels outside the image get a
// cost of 0 for every label, so that paths restart at the image border.
__device__ inline void StorePaddedCosts(WordVector<4> costs, bool is_inside_image, int valid_count,
                                        uint8_t* output) {
  for (int i = 0; i < 4; ++i) {
    costs.words[i] = (is_inside_image ? costs.words[i] : 0) | MakePaddingMask(valid_count - 4 * i);
  }
  costs.Store(output);
}

}  // namespace relievo

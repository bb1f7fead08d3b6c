#pragma once

#include <cstdint>

namespace relievo {

// An integer hash for counter-based random numbers, which are independent of evaluation order and
// identical on both back ends.
constexpr uint32_t HashUint32(uint32_t value) {
  value = (value ^ value >> 16) * 0x7feb352dU;
  value = (value ^ value >> 15) * 0x846ca68bU;
  return value ^ value >> 16;
}

}  // namespace relievo

#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>

namespace relievo {

// A non-owning view of an image in host or device memory, which kernels capture by value.
template <typename T>
struct ImageSpan {
  T* data = nullptr;  // Pixel (0, 0).
  int width = 0;
  int height = 0;
  ptrdiff_t stride = 0;  // In pixels.

  constexpr T* At(int x, int y) const { return data + (y * stride + x); }
  constexpr T& operator()(int x, int y) const { return *At(x, y); }
  constexpr T& AtClamped(int x, int y) const {
    return *At(std::max(0, std::min(x, width - 1)), std::max(0, std::min(y, height - 1)));
  }
  constexpr bool Contains(int x, int y) const {
    return x >= 0 && y >= 0 && x < width && y < height;
  }
  template <std::same_as<const T> ConstT>
  constexpr operator ImageSpan<ConstT>() const {
    return {data, width, height, stride};
  }
};

}  // namespace relievo

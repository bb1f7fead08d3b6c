#pragma once

#include <array>

namespace relievo {

// A fixed-capacity vector with inline storage, which kernels capture by value.
template <typename T, int kCapacity>
struct InplaceVector {
  std::array<T, kCapacity> items{};
  int count = 0;

  void Add(const T& item) { items.at(count++) = item; }
  constexpr const T& operator[](int index) const { return items[index]; }
  constexpr const T* begin() const { return items.data(); }
  constexpr const T* end() const { return items.data() + count; }
};

}  // namespace relievo

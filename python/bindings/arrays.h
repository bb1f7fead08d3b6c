#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <span>
#include <vector>

#include "relievo/core/image.h"

// Arrays of plain structs cross the boundary as bytes, with the struct's size as the last axis. The
// Python layer validates them, and views them with the matching dtype.
namespace relievo {

namespace nb = nanobind;

using ByteArray = nb::ndarray<nb::numpy, uint8_t>;
using ConstByteArray = nb::ndarray<nb::numpy, const uint8_t>;
template <typename T>
using RecordArray =
    nb::ndarray<nb::numpy, const uint8_t, nb::shape<-1, sizeof(T)>, nb::c_contig, nb::device::cpu>;
template <typename T>
using PixelArray = nb::ndarray<nb::numpy, const uint8_t, nb::shape<-1, -1, sizeof(T)>, nb::c_contig,
                               nb::device::cpu>;

template <typename T>
std::span<const T> ToSpan(const RecordArray<T>& array) {
  return {reinterpret_cast<const T*>(array.data()), array.shape(0)};
}

template <typename T>
std::vector<T> ToVector(const RecordArray<T>& array) {
  const std::span<const T> records = ToSpan<T>(array);
  return {records.begin(), records.end()};
}

template <typename T>
Image<T> ToImage(const PixelArray<T>& array) {
  Image<T> image(static_cast<int>(array.shape(1)), static_cast<int>(array.shape(0)));
  std::copy_n(reinterpret_cast<const T*>(array.data()), image.size(), image.begin());
  return image;
}

// The result refers to `records`, and keeps `owner` alive.
template <typename Array = ConstByteArray, typename T>
Array ViewAsArray(const std::vector<T>& records, nb::handle owner) {
  return {const_cast<T*>(records.data()), {records.size(), sizeof(T)}, owner};
}

template <typename Array = ConstByteArray, typename T>
Array ViewAsArray(const Image<T>& image, nb::handle owner) {
  return {const_cast<T*>(image.begin()),
          {static_cast<size_t>(image.height()), static_cast<size_t>(image.width()), sizeof(T)},
          owner};
}

// Returns a writable array that owns `container`, which is a vector or an image.
template <typename Container>
ByteArray MoveToArray(Container container) {
  const auto* owned = new Container(std::move(container));
  const nb::capsule owner(owned,
                          [](void* pointer) noexcept { delete static_cast<Container*>(pointer); });
  return ViewAsArray<ByteArray>(*owned, owner);
}

}  // namespace relievo

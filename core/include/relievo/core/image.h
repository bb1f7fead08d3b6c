#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <utility>

#include "relievo/core/cpu.h"
#include "relievo/core/image_span.h"

namespace relievo {

struct Color {
  uint8_t r, g, b, padding;
  bool operator==(const Color&) const = default;
};

// Returns the maximum absolute difference over the RGB channels.
inline int ComputeColorDistance(Color a, Color b) {
  return std::max({std::abs(a.r - b.r), std::abs(a.g - b.g), std::abs(a.b - b.b)});
}

// A contiguous row-major image. SIMD kernels may read, but not write, one vector past the end.
template <typename T, typename Backend = Cpu>
class Image {
 public:
  Image() = default;
  // Leaves the pixels uninitialized.
  Image(int width, int height)
      : width_(width), height_(height), pixels_(new T[size() + kTailPaddingBytes / sizeof(T)]) {
    std::fill_n(end(), kTailPaddingBytes / sizeof(T), T{});
  }
  Image(int width, int height, T value) : Image(width, height) { std::fill(begin(), end(), value); }
  Image(const Image& other) : Image(other.width_, other.height_) {
    std::copy(other.begin(), other.end(), begin());
  }
  Image(Image&& other) noexcept { swap(other); }
  Image& operator=(Image other) noexcept {
    swap(other);
    return *this;
  }
  ~Image() = default;

  int width() const { return width_; }
  int height() const { return height_; }
  size_t size() const { return static_cast<size_t>(width_) * height_; }
  bool empty() const { return size() == 0; }
  bool Contains(int x, int y) const { return x >= 0 && y >= 0 && x < width_ && y < height_; }

  ImageSpan<T> pixels() { return {begin(), width_, height_, width_}; }
  ImageSpan<const T> pixels() const { return {begin(), width_, height_, width_}; }

  T* begin() { return pixels_.get(); }
  const T* begin() const { return pixels_.get(); }
  T* end() { return begin() + size(); }
  const T* end() const { return begin() + size(); }
  T* Row(int y) { return begin() + static_cast<ptrdiff_t>(y) * width_; }
  const T* Row(int y) const { return begin() + static_cast<ptrdiff_t>(y) * width_; }
  T& operator()(int x, int y) { return Row(y)[x]; }
  const T& operator()(int x, int y) const { return Row(y)[x]; }
  T& operator[](size_t index) { return pixels_[index]; }
  const T& operator[](size_t index) const { return pixels_[index]; }

  // Returns the pixel at (`x`, `y`), with both coordinates clamped to the image bounds.
  const T& AtClamped(int x, int y) const { return pixels().AtClamped(x, y); }

  bool operator==(const Image& other) const {
    return width_ == other.width_ && std::equal(begin(), end(), other.begin(), other.end());
  }

 private:
  static constexpr size_t kTailPaddingBytes = 64;

  void swap(Image& other) noexcept {
    std::swap(width_, other.width_);
    std::swap(height_, other.height_);
    std::swap(pixels_, other.pixels_);
  }

  int width_ = 0;
  int height_ = 0;
  std::unique_ptr<T[]> pixels_;
};

// Intensities in [0, 255]; fractional if the source has more than 8 bits.
using GrayImage = Image<float>;
using ColorImage = Image<Color>;

// Returns the image of `convert(pixel)` for each pixel of `image`.
template <typename T, typename Convert>
auto TransformImage(const Image<T>& image, Convert convert) {
  Image<decltype(convert(T{}))> result(image.width(), image.height());
  std::transform(image.begin(), image.end(), result.begin(), convert);
  return result;
}

template <typename T>
void FlipHorizontally(Image<T>& image) {
  for (int y = 0; y < image.height(); ++y) std::reverse(image.Row(y), image.Row(y) + image.width());
}

// A copy of an image with a margin, so that kernels need no bounds checks. The interior size is
// rounded up to a multiple of `kBlockSize`. Coordinates are those of the original image.
template <typename T, typename Backend = Cpu>
class PaddedImage {
 public:
  static constexpr int kBlockSize = 32;
  static constexpr int ComputePaddedSize(int size, int margin_px) {
    return (size + kBlockSize - 1) / kBlockSize * kBlockSize + 2 * margin_px;
  }

  PaddedImage() = default;
  // Fills the margin by replicating the border pixels.
  PaddedImage(const Image<T>& image, int margin_px)
      : PaddedImage(image.width(), image.height(), margin_px) {
    for (int y = -margin_px; y < pixels_.height() - margin_px; ++y) {
      const T* row = image.Row(std::clamp(y, 0, height_ - 1));
      CopyRow(y, row, row[0], row[width_ - 1]);
    }
  }
  // Fills the margin with `border_value`.
  PaddedImage(const Image<T>& image, int margin_px, T border_value)
      : PaddedImage(image.width(), image.height(), margin_px) {
    for (int y = -margin_px; y < pixels_.height() - margin_px; ++y) {
      if (y >= 0 && y < height_) {
        CopyRow(y, image.Row(y), border_value, border_value);
      } else {
        std::fill_n(At(-margin_px, y), stride(), border_value);
      }
    }
  }

  // Returns an image whose interior and margin are set to `value`.
  static PaddedImage CreateFilled(int width, int height, int margin_px, T value) {
    PaddedImage image(width, height, margin_px);
    std::ranges::fill(image.pixels_, value);
    return image;
  }

  int width() const { return width_; }
  int height() const { return height_; }
  ptrdiff_t stride() const { return pixels_.width(); }
  T* At(int x, int y) { return &pixels_(x + margin_px_, y + margin_px_); }
  const T* At(int x, int y) const { return &pixels_(x + margin_px_, y + margin_px_); }
  ImageSpan<const T> pixels() const { return {At(0, 0), width_, height_, stride()}; }

 private:
  PaddedImage(int width, int height, int margin_px)
      : width_(width),
        height_(height),
        margin_px_(margin_px),
        pixels_(ComputePaddedSize(width, margin_px), ComputePaddedSize(height, margin_px)) {}

  void CopyRow(int y, const T* row, T left_value, T right_value) {
    std::fill_n(At(-margin_px_, y), margin_px_, left_value);
    std::copy_n(row, width_, At(0, y));
    std::fill_n(At(width_, y), stride() - margin_px_ - width_, right_value);
  }

  int width_ = 0;
  int height_ = 0;
  int margin_px_ = 0;
  Image<T> pixels_;
};

}  // namespace relievo

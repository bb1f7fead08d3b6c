#pragma once

#include <cstdint>
#include <functional>
#include <utility>

#include "device/cuda/stream.h"
#include "relievo/core/image.h"

namespace relievo {

// The CUDA backend, with the interface of `Cpu`. It enqueues work on the current `Stream`. Only .cu
// files may launch kernels; they must include launch.h.
struct Gpu {
  template <typename Body>
  static void ForEachPixel(int width, int height, const Body& body);

  template <typename SharedMemory, typename Body>
  static void RunInThreadBlock(const Body& body);

  static void RunBatched(int task_count, const std::function<void(int)>& task) {
    Stream::GetCurrent().RunBatched(task_count, task);
  }

  template <typename T>
  static Image<T> ToHost(const Image<T, Gpu>& image) {
    Image<T> copy(image.width(), image.height());
    Stream::GetCurrent().Download(copy.begin(), image.pixels().data, copy.size() * sizeof(T));
    return copy;
  }

  template <typename T>
  static Image<T, Gpu> FromHost(const Image<T>& image) {
    Image<T, Gpu> copy(image.width(), image.height());
    Stream::GetCurrent().Upload(copy.pixels().data, image.begin(), image.size() * sizeof(T));
    return copy;
  }
};

template <typename T>
void FillImage(ImageSpan<T> image, T value);

template <typename T>
class Image<T, Gpu> {
 public:
  Image() = default;
  Image(int width, int height) : width_(width), height_(height) {
    if (width == 0 || height == 0) return;
    block_ = Stream::GetCurrent().Allocate(sizeof(T) * width * height);
    is_owner_ = true;
  }
  Image(int width, int height, T value) : Image(width, height) { FillImage(pixels(), value); }
  Image(Image&& other) noexcept { swap(other); }
  Image& operator=(Image other) noexcept {
    swap(other);
    return *this;
  }
  ~Image() {
    if (is_owner_) Stream::GetCurrent().Free(block_);
  }

  // Returns a non-owning image over the device memory at `address`.
  static Image WrapDeviceMemory(void* address, int width, int height) {
    Image image;
    image.width_ = width;
    image.height_ = height;
    image.block_.address = address;
    return image;
  }

  int width() const { return width_; }
  int height() const { return height_; }
  ImageSpan<T> pixels() { return {static_cast<T*>(block_.address), width_, height_, width_}; }
  ImageSpan<const T> pixels() const {
    return {static_cast<const T*>(block_.address), width_, height_, width_};
  }

 private:
  void swap(Image& other) noexcept {
    std::swap(width_, other.width_);
    std::swap(height_, other.height_);
    block_ = std::exchange(other.block_, block_);
    std::swap(is_owner_, other.is_owner_);
  }

  int width_ = 0;
  int height_ = 0;
  MemoryPool::Block block_;
  bool is_owner_ = false;
};

// Copies `source` into `destination` at an offset of `margin_px` in x and y. The margin is set to
// `*border_value`, or replicates the border if `border_value` is null.
template <typename T>
void CopyPadded(ImageSpan<const T> source, ImageSpan<T> destination, int margin_px,
                const T* border_value);

template <typename T>
class PaddedImage<T, Gpu> {
 public:
  PaddedImage() = default;
  // Leaves the pixels uninitialized.
  PaddedImage(int width, int height, int margin_px)
      : width_(width),
        height_(height),
        margin_px_(margin_px),
        storage_(PaddedImage<T>::ComputePaddedSize(width, margin_px),
                 PaddedImage<T>::ComputePaddedSize(height, margin_px)) {}
  PaddedImage(const Image<T, Gpu>& image, int margin_px)
      : PaddedImage(image.width(), image.height(), margin_px) {
    CopyPadded<T>(image.pixels(), padded_pixels(), margin_px, nullptr);
  }
  PaddedImage(const Image<T, Gpu>& image, int margin_px, T border_value)
      : PaddedImage(image.width(), image.height(), margin_px) {
    CopyPadded<T>(image.pixels(), padded_pixels(), margin_px, &border_value);
  }

  int width() const { return width_; }
  int height() const { return height_; }
  ImageSpan<const T> pixels() const {
    return {storage_.pixels().At(margin_px_, margin_px_), width_, height_, storage_.width()};
  }
  // Includes the margin: (0, 0) is the top left pixel of the margin.
  ImageSpan<T> padded_pixels() { return storage_.pixels(); }

 private:
  int width_ = 0;
  int height_ = 0;
  int margin_px_ = 0;
  Image<T, Gpu> storage_;
};

// GPU overloads of the functions in relievo/core/resample.h.
Image<float, Gpu> Downsample2x(const Image<float, Gpu>& image);
Image<uint8_t, Gpu> ToBytes(const Image<float, Gpu>& image);

}  // namespace relievo

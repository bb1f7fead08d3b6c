#include "device/cuda/scalar_highway.h"
// scalar_highway.h must precede the `-inl.h` headers.
#include "relievo/core/depth_map.h"
#include "relievo/core/vector-inl.h"

namespace relievo {

template <typename T>
void FillImage(ImageSpan<T> image, T value) {
  Gpu::ForEachPixel(image.width, image.height,
                    [=] __device__(int x, int y) { image(x, y) = value; });
}
template void FillImage(ImageSpan<float>, float);
template void FillImage(ImageSpan<uint8_t>, uint8_t);
template void FillImage(ImageSpan<PackedNormal>, PackedNormal);

template <typename T>
void CopyPadded(ImageSpan<const T> source, ImageSpan<T> destination, int margin_px,
                const T* border_value) {
  const bool should_replicate = border_value == nullptr;
  const T fill_value = should_replicate ? T{} : *border_value;
  Gpu::ForEachPixel(destination.width, destination.height, [=] __device__(int x, int y) {
    const bool should_copy = should_replicate || source.Contains(x - margin_px, y - margin_px);
    destination(x, y) = should_copy ? source.AtClamped(x - margin_px, y - margin_px) : fill_value;
  });
}
template void CopyPadded(ImageSpan<const float>, ImageSpan<float>, int, const float*);
template void CopyPadded(ImageSpan<const int16_t>, ImageSpan<int16_t>, int, const int16_t*);
template void CopyPadded(ImageSpan<const uint8_t>, ImageSpan<uint8_t>, int, const uint8_t*);

Image<float, Gpu> Downsample2x(const Image<float, Gpu>& image) {
  Image<float, Gpu> downsampled((image.width() + 1) / 2, (image.height() + 1) / 2);
  const ImageSpan<const float> input = image.pixels();
  const ImageSpan<float> output = downsampled.pixels();
  Gpu::ForEachPixel(output.width, output.height, [=] __device__(int x, int y) {
    const auto filter_column = [&](int dx) {
      const auto load_pixel = [&](int dy) {
        return gpu::Splat(input.AtClamped(2 * x + dx, 2 * y + dy));
      };
      return gpu::ApplyBinomialFilter(load_pixel(-1), load_pixel(0), load_pixel(1), load_pixel(2));
    };
    gpu::StoreFloats(gpu::ApplyBinomialFilter(filter_column(-1), filter_column(0), filter_column(1),
                                              filter_column(2)),
                     output.At(x, y));
  });
  return downsampled;
}

Image<uint8_t, Gpu> ToBytes(const Image<float, Gpu>& image) {
  Image<uint8_t, Gpu> bytes(image.width(), image.height());
  const ImageSpan<const float> input = image.pixels();
  const ImageSpan<uint8_t> output = bytes.pixels();
  Gpu::ForEachPixel(output.width, output.height, [=] __device__(int x, int y) {
    gpu::StoreFloats(gpu::Splat(input(x, y)), output.At(x, y));
  });
  return bytes;
}

}  // namespace relievo

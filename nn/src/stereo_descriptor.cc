#include "relievo/nn/stereo_descriptor.h"

#include <algorithm>
#include <cmath>

namespace relievo {

const Network& GetStereoNetwork() {
  static const Network network{
#include "nn/weights/stereo.inc"
  };
  return network;
}

Tensor ComputeStereoInput(const GrayImage& image, int left, int top, int width, int height) {
  const auto compress_range = [](float difference) {
    return 2 * difference / (std::abs(difference) + 4);
  };
  Tensor input(width * height, kStereoInputChannelCount);
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      const float intensity = image.AtClamped(left + x, top + y);
      input(y * width + x, 0) = compress_range(image.AtClamped(left + x + 1, top + y) - intensity);
      input(y * width + x, 1) = compress_range(image.AtClamped(left + x, top + y + 1) - intensity);
    }
  }
  return input;
}

DenseDescriptors ComputeQuantizedOutputs(const Network& network, const Image<float>& projection,
                                         const GrayImage& image) {
  DenseDescriptors descriptors(
      projection.empty() ? network.back().output_channel_count : projection.height(),
      PaddedImage<int8_t>::CreateFilled(image.width(), image.height(), kDescriptorMarginPx, 0));
  RunTiledInference(
      network, image.width(), image.height(),
      [&](int left, int top, int width, int height) {
        return ComputeStereoInput(image, left, top, width, height);
      },
      [&](int channel, int left, int y, std::span<const float> values) {
        std::ranges::transform(values, descriptors[channel].At(left, y), [](float value) {
          // The offset of 128 makes the operand positive, so that truncation rounds to nearest.
          return static_cast<int8_t>(static_cast<int>(value * kDescriptorNorm + 128.5F) - 128);
        });
      },
      projection);
  return descriptors;
}

DenseDescriptors DescribeForStereo(const GrayImage& image) {
  return ComputeQuantizedOutputs(GetStereoNetwork(), {}, image);
}

}  // namespace relievo

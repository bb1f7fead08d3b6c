#include "sfm/features/scale_space.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sfm/features/scale_space.cc"
#include <hwy/foreach_target.h>

#include "relievo/core/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace relievo::HWY_NAMESPACE {

// Applies a symmetric kernel whose weight at offsets d and -d is `taps[d]`. `get_input(d)` returns
// the input row shifted by d along the filter axis.
template <typename GetInput>
HWY_INLINE void ConvolveSymmetric(std::span<const float> taps, GetInput get_input, int width,
                                  float* output) {
  constexpr int kUnrollFactor = 4;  // Independent accumulators hide the FMA latency.
  int x = 0;
  const auto convolve_vectors = [&]<int kVectorCount>() HWY_ATTR {
    Floats sums[kVectorCount];
    for (int i = 0; i < kVectorCount; ++i)
      sums[i] = Splat(taps[0]) * LoadFloats(get_input(0) + x + i * kFloatLanes);
    for (int offset = 1; offset < std::ssize(taps); ++offset) {
      const float *preceding = get_input(-offset) + x, *following = get_input(offset) + x;
      for (int i = 0; i < kVectorCount; ++i) {
        sums[i] = hn::MulAdd(
            Splat(taps[offset]),
            LoadFloats(preceding + i * kFloatLanes) + LoadFloats(following + i * kFloatLanes),
            sums[i]);
      }
    }
    for (int i = 0; i < kVectorCount; ++i) {
      StoreFloats(sums[i], output + x + i * kFloatLanes, width - x - i * kFloatLanes);
    }
  };
  for (; x + kUnrollFactor * kFloatLanes <= width; x += kUnrollFactor * kFloatLanes)
    convolve_vectors.template operator()<kUnrollFactor>();
  for (; x < width; x += kFloatLanes) convolve_vectors.template operator()<1>();
}

// Filters vertically, then horizontally, with a replicated border.
void ConvolveSeparable(const GrayImage& image, std::span<const float> taps, GrayImage& output) {
  const int width = image.width(), radius = static_cast<int>(taps.size()) - 1;
  std::vector<float> padded_row(width + 2 * radius + kFloatLanes);
  float* row = padded_row.data() + radius;
  for (int y = 0; y < image.height(); ++y) {
    ConvolveSymmetric(
        taps, [&](int offset) { return &image.AtClamped(0, y + offset); }, width, row);
    std::fill_n(padded_row.begin(), radius, row[0]);
    std::fill_n(row + width, radius, row[width - 1]);
    ConvolveSymmetric(taps, [&](int offset) { return row + offset; }, width, output.Row(y));
  }
}

}  // namespace relievo::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace relievo {
namespace {

HWY_EXPORT(ConvolveSeparable);

// Increases the blur of `image` from `input_sigma` to `output_sigma`.
GrayImage ApplyGaussianBlur(const GrayImage& image, float input_sigma, float output_sigma) {
  const float kernel_sigma = std::sqrt(output_sigma * output_sigma - input_sigma * input_sigma);
  std::vector<float> taps(static_cast<size_t>(std::ceil(3.5F * kernel_sigma)) + 1);
  for (size_t offset = 0; offset < taps.size(); ++offset) {
    const float distance = static_cast<float>(offset) / kernel_sigma;
    taps[offset] = std::exp(-distance * distance / 2);
  }
  const float kernel_sum = 2 * std::reduce(taps.begin(), taps.end()) - taps[0];
  for (float& tap : taps) tap /= kernel_sum;
  GrayImage output(image.width(), image.height());
  HWY_DYNAMIC_DISPATCH(ConvolveSeparable)(image, taps, output);
  return output;
}

GrayImage UpsampleBilinear2x(const GrayImage& image) {
  GrayImage output(2 * image.width() - 1, 2 * image.height() - 1);
  for (int y = 0; y < output.height(); ++y) {
    const float *upper_row = image.Row(y / 2), *lower_row = image.Row((y + 1) / 2);
    for (int x = 0; x < output.width(); ++x) {
      output(x, y) =
          (upper_row[x / 2] + lower_row[x / 2] + upper_row[(x + 1) / 2] + lower_row[(x + 1) / 2]) /
          4;
    }
  }
  return output;
}

GrayImage Subsample2x(const GrayImage& image) {
  GrayImage output((image.width() + 1) / 2, (image.height() + 1) / 2);
  for (int y = 0; y < output.height(); ++y) {
    for (int x = 0; x < output.width(); ++x) output(x, y) = image(2 * x, 2 * y);
  }
  return output;
}

float ComputeLevelSigma(int level_index) {
  return kBaseSigma * std::exp2(static_cast<float>(level_index) / kLevelsPerOctave);
}

}  // namespace

std::vector<Octave> BuildScaleSpace(GrayImage image, bool should_upsample) {
  constexpr int kMinOctaveSidePx = 24;
  constexpr float kInputSigma = 0.5F;  // The blur that the input image is assumed to have.
  float pixel_size = should_upsample ? 0.5F : 1;
  if (should_upsample) image = UpsampleBilinear2x(image);
  image = ApplyGaussianBlur(image, kInputSigma / pixel_size, kBaseSigma);
  std::vector<Octave> octaves;
  for (; std::min(image.width(), image.height()) >= kMinOctaveSidePx; pixel_size *= 2) {
    std::vector<GrayImage>& levels = octaves.emplace_back(Octave{pixel_size}).levels;
    levels.push_back(std::move(image));
    for (int level_index = 1; level_index < kLevelsPerOctave + 3; ++level_index) {
      levels.push_back(ApplyGaussianBlur(levels.back(), ComputeLevelSigma(level_index - 1),
                                         ComputeLevelSigma(level_index)));
    }
    image = Subsample2x(levels[kLevelsPerOctave]);
  }
  return octaves;
}

}  // namespace relievo
#endif

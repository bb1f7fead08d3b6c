#include "align/registration/descriptor_network.h"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "relievo/core/error.h"
#include "relievo/core/hash.h"
#include "relievo/core/parallel.h"

namespace relievo {
namespace {

constexpr int kInputChannelCount = 2;

// A counter-based pseudorandom generator.
class RandomGenerator {
 public:
  explicit RandomGenerator(uint32_t seed) : counter_(HashUint32(seed + 1)) {}

  float SampleUniform(float min_value, float max_value) {
    return min_value +
           (max_value - min_value) * static_cast<float>(HashUint32(++counter_)) * 0x1p-32F;
  }
  // Returns an integer in [0, `count`).
  int SampleIndex(int count) { return static_cast<int>(HashUint32(++counter_) % count); }

 private:
  uint32_t counter_;
};

// Returns the mean absolute difference between horizontally adjacent pixels.
float EstimateContrast(const GrayImage& image) {
  double sum = 1e-12, sample_count = 1e-6;
  for (size_t i = 1; i < image.size(); i += 3) {
    const float difference = std::abs(image[i] - image[i - 1]);
    if (std::isnan(difference)) continue;
    sum += difference;
    ++sample_count;
  }
  return static_cast<float>(sum / sample_count);
}

// Returns the image gradients in a rectangle, with magnitudes that saturate above `contrast`.
Tensor ComputeNetworkInput(const GrayImage& image, float contrast, int left, int top, int width,
                           int height) {
  Tensor input(width * height, kInputChannelCount);
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      const float dx =
          image.AtClamped(left + x + 1, top + y) - image.AtClamped(left + x - 1, top + y);
      const float dy =
          image.AtClamped(left + x, top + y + 1) - image.AtClamped(left + x, top + y - 1);
      const float scale = 2 / (std::sqrt(dx * dx + dy * dy) + contrast);
      input(y * width + x, 0) = std::isnan(scale) ? 0 : scale * dx;
      input(y * width + x, 1) = std::isnan(scale) ? 0 : scale * dy;
    }
  }
  return input;
}

// Simulates another wavelength in the square `crop`: adds unrelated edges from a rotated copy, then
// applies a non-monotonic tone curve, blur and noise.
void AugmentCrop(float contrast, RandomGenerator& random, GrayImage& crop) {
  const GrayImage original = crop;
  const float distractor_weight = random.SampleUniform(0, 0.7F);
  const auto [min_value, max_value] = std::ranges::minmax(original);
  const float value_range = max_value - min_value + 4 * contrast;
  const float frequency = random.SampleUniform(0.5F, 7) / value_range;
  const float phase_rad = random.SampleUniform(0, 7);
  const float blur_weight = random.SampleUniform(0, 0.2F);
  const float noise_amplitude = random.SampleUniform(0, 0.3F) * contrast;
  for (int y = 0; y < crop.height(); ++y) {
    for (int x = 0; x < crop.width(); ++x)
      crop(x, y) += distractor_weight * (original(y, crop.width() - 1 - x) - min_value);
  }
  const GrayImage tone_mapped = TransformImage(crop, [&](float value) {
    return std::cos(frequency * (value - min_value) + phase_rad) / frequency;
  });
  for (int y = 0; y < crop.height(); ++y) {
    for (int x = 0; x < crop.width(); ++x) {
      const float neighbor_sum = tone_mapped.AtClamped(x - 1, y) + tone_mapped.AtClamped(x + 1, y) +
                                 tone_mapped.AtClamped(x, y - 1) + tone_mapped.AtClamped(x, y + 1);
      crop(x, y) = tone_mapped(x, y) + blur_weight * (neighbor_sum - 4 * tone_mapped(x, y)) +
                   random.SampleUniform(-noise_amplitude, noise_amplitude);
    }
  }
}

// Adds the loss gradient of one random crop of `pair` to `gradients`, unless no crop without NaN is
// found.
void AccumulateCropGradients(const Network& network, const AlignedImagePair& pair,
                             std::array<float, 2> contrasts, RandomGenerator& random,
                             Network& gradients) {
  constexpr int kCropSizePx = 30, kMaxAttemptCount = 20;
  std::array<GrayImage, 2> crops;
  crops.fill({kCropSizePx + 2, kCropSizePx + 2});
  const auto is_invalid = [](float value) { return std::isnan(value); };
  for (int attempt = 0; attempt == 0 || std::ranges::any_of(crops[0], is_invalid) ||
                        std::ranges::any_of(crops[1], is_invalid);
       ++attempt) {
    if (attempt == kMaxAttemptCount) return;
    const int left = random.SampleIndex(std::max(1, pair.first->width() - kCropSizePx)),
              top = random.SampleIndex(std::max(1, pair.first->height() - kCropSizePx));
    for (int i = 0; i < 2; ++i) {
      const GrayImage& image = i == 1 && pair.second != nullptr ? *pair.second : *pair.first;
      for (int index = 0; index < std::ssize(crops[i]); ++index)
        crops[i][index] =
            image.AtClamped(left + index % (kCropSizePx + 2), top + index / (kCropSizePx + 2));
    }
  }
  if (pair.second == nullptr) AugmentCrop(contrasts[0], random, crops[1]);
  // A random rotation by 180 deg keeps the network from learning to compensate a misalignment.
  if (random.SampleIndex(2) == 0) std::ranges::for_each(crops, std::ranges::reverse);
  std::array<std::array<int, 2>, 3> negative_offsets{};
  for (auto& [x, y] : negative_offsets) {
    do std::tie(x, y) = std::pair{random.SampleIndex(13) - 6, random.SampleIndex(7)};
    while (x * x + y * y < 4);
  }
  ComputeContrastiveLoss(
      network,
      {ComputeNetworkInput(crops[0], contrasts[0], 1, 1, kCropSizePx, kCropSizePx),
       ComputeNetworkInput(crops[1], contrasts[1], 1, 1, kCropSizePx, kCropSizePx)},
      kCropSizePx, negative_offsets, gradients);
}

}  // namespace

double ComputeContrastiveLoss(const Network& network, const std::array<Tensor, 2>& inputs,
                              int crop_size_px,
                              std::span<const std::array<int, 2>> negative_offsets,
                              Network& gradients) {
  using ChannelArray = Eigen::Array<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  using PixelArray = Eigen::Array<float, 1, Eigen::Dynamic>;
  constexpr float kHingeMargin = 0.8F, kCharbonnierEpsilon = 0.05F;
  const ForwardPass first_pass(network, inputs[0], crop_size_px),
      second_pass(network, inputs[1], crop_size_px);
  const int pixel_count = first_pass.output().width(), channel_count = first_pass.output().height(),
            valid_width = crop_size_px - 2 * GetReceptiveFieldRadius(network);
  const Eigen::Map<const ChannelArray> first_output(first_pass.output().begin(), channel_count,
                                                    pixel_count),
      second_output(second_pass.output().begin(), channel_count, pixel_count);
  Tensor first_gradient(pixel_count, channel_count, 0), second_gradient = first_gradient;
  Eigen::Map<ChannelArray> first_gradient_array(first_gradient.begin(), channel_count, pixel_count),
      second_gradient_array(second_gradient.begin(), channel_count, pixel_count);
  double loss = 0;
  const auto accumulate_offset = [&](int dx, int dy) {
    const int shift = dy * crop_size_px + dx, length = pixel_count - std::abs(shift),
              start = std::max(0, -shift);
    PixelArray weight(length), distance = PixelArray::Constant(length, kCharbonnierEpsilon);
    for (int i = 0; i < length; ++i) {
      const int x = (start + i) % crop_size_px;
      weight[i] = x < valid_width && x + dx >= 0 && x + dx < valid_width ? 1 : 0;
    }
    const ChannelArray difference =
        first_output.middleCols(start, length) - second_output.middleCols(start + shift, length);
    for (int c = 0; c < channel_count; ++c) distance += difference.row(c).square();
    distance = distance.sqrt();
    if (shift != 0)
      weight *= (distance < kHingeMargin).cast<float>() * -1.5F /
                static_cast<float>(negative_offsets.size());
    loss += (weight * (distance - (shift != 0 ? kHingeMargin : 0))).sum();
    weight /= distance;
    for (int c = 0; c < channel_count; ++c) {
      first_gradient_array.row(c).segment(start, length) += weight * difference.row(c);
      second_gradient_array.row(c).segment(start + shift, length) -= weight * difference.row(c);
    }
  };
  accumulate_offset(0, 0);
  for (const auto [dx, dy] : negative_offsets) accumulate_offset(dx, dy);
  first_pass.Backpropagate(std::move(first_gradient), gradients);
  second_pass.Backpropagate(std::move(second_gradient), gradients);
  return loss;
}

DescriptorNetwork::DescriptorNetwork(uint32_t seed) : next_crop_seed_(HashUint32(seed + 1)) {
  RandomGenerator random(seed);
  network_ = CreateRandomNetwork(std::array<int, 4>{kInputChannelCount, 16, 16, 16},
                                 [&] { return random.SampleUniform(-1.7F, 1.7F); });
}

DescriptorNetwork::DescriptorNetwork(std::span<const float> weights) : DescriptorNetwork(0U) {
  if (const size_t expected_count = GetWeights().size(); weights.size() != expected_count)
    throw Error("the descriptor network requires {} weights, but {} were given", expected_count,
                weights.size());
  for (ConvolutionLayer& layer : network_) {
    std::ranges::copy(weights.first(layer.weights.size()), layer.weights.begin());
    weights = weights.subspan(layer.weights.size());
  }
}

std::vector<float> DescriptorNetwork::GetWeights() const {
  std::vector<float> weights;
  for (const ConvolutionLayer& layer : network_) weights.append_range(layer.weights);
  return weights;
}

void DescriptorNetwork::Train(std::span<const AlignedImagePair> pairs, int step_count,
                              float learning_rate) {
  constexpr int kBatchSize = 4;
  std::vector<std::array<float, 2>> contrasts;
  for (const auto [first, second] : pairs)
    contrasts.push_back(
        {EstimateContrast(*first), EstimateContrast(second != nullptr ? *second : *first)});
  for (int step = 0; step < step_count; ++step, next_crop_seed_ += kBatchSize) {
    std::vector<Network> gradients(kBatchSize, CreateZeroNetwork(network_));
    ParallelFor(kBatchSize, [&](int crop_index) {
      RandomGenerator random(next_crop_seed_ + crop_index);
      const size_t pair_index = (kBatchSize * step + crop_index) % pairs.size();
      AccumulateCropGradients(network_, pairs[pair_index], contrasts[pair_index], random,
                              gradients[crop_index]);
    });
    // The learning rate decays linearly to zero over the second half of the steps.
    optimizer_.UpdateWeights(
        gradients, learning_rate * std::min(1.0F, 2.0F * (step_count - step) / step_count), 0,
        network_);
  }
}

DescriptorMap DescriptorNetwork::ComputeDescriptors(const GrayImage& image, int margin_px) const {
  const int radius = GetReceptiveFieldRadius(network_);
  const float contrast = EstimateContrast(image);
  DescriptorMap descriptors(network_.back().output_channel_count);
  ParallelFor(static_cast<int>(descriptors.size()), [&](int channel) {
    descriptors[channel] = PaddedImage<float>::CreateFilled(
        image.width(), image.height(), margin_px + kDescriptorVectorMarginPx, 0);
  });
  RunTiledInference(
      network_, image.width(), image.height(),
      [&](int left, int top, int width, int height) {
        return ComputeNetworkInput(image, contrast, left, top, width, height);
      },
      [&](int channel, int left, int y, std::span<const float> values) {
        std::ranges::copy(values, descriptors[channel].At(left, y));
      });
  // Invalidate each pixel whose receptive field has a corner that is NaN or outside the image.
  for (int y = 0; y < image.height(); ++y) {
    for (int x = 0; x < image.width(); ++x) {
      const bool is_inside =
          image.Contains(x - radius, y - radius) && image.Contains(x + radius, y + radius);
      if (is_inside && !std::isnan(image(x - radius, y - radius) + image(x + radius, y - radius) +
                                   image(x - radius, y + radius) + image(x + radius, y + radius)))
        continue;
      for (PaddedImage<float>& channel : descriptors) *channel.At(x, y) = 0;
    }
  }
  return descriptors;
}

}  // namespace relievo

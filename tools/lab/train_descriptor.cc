#include "tools/lab/train_descriptor.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <print>
#include <ranges>
#include <utility>

#include "relievo/core/parallel.h"
#include "relievo/nn/stereo_descriptor.h"
#include "relievo/nn/training.h"
#include "relievo/synth/random.h"
#include "tools/lab/training_data.h"
#include "tools/lab/weights_file.h"

// For each pixel of a left crop, the loss is the cross-entropy of a softmax over its dot products
// with candidate pixels in the same row of the right image (Luo, Schwing and Urtasun 2016).

namespace relievo {
namespace {

constexpr int kChannelCount = 32;
constexpr int kLayerCount = 3;  // A larger receptive field increases foreground fattening.
constexpr int kCropWidth = 32;
constexpr int kCropHeight = 20;
constexpr int kCandidateCount = 24;  // Disparities around that of the crop center.
constexpr int kCropsPerStep = 6;
constexpr float kLogitScale = 14;  // Logits per unit of dot product.
constexpr float kLearningRate = 0.006F;

// `scores` holds the dot products of one image row, with one row per candidate. Replaces them with
// the loss gradient with respect to them, and returns the summed loss. `true_offsets` holds the
// fractional index of the correct candidate, or NaN.
double ComputeCrossEntropyGradient(std::span<const float> true_offsets, Image<float>& scores) {
  double loss = 0;
  for (int x = 0; x < kCropWidth; ++x) {
    const float true_offset = true_offsets[x];
    float exp_sum = 0;
    for (int offset = 0; offset < kCandidateCount; ++offset)
      exp_sum += scores(x, offset) = std::exp(kLogitScale * scores(x, offset));
    for (int offset = 0; offset < kCandidateCount; ++offset) {
      const float target_probability =
          std::max(0.0F, 1 - std::abs(static_cast<float>(offset) - true_offset));
      const float probability = scores(x, offset) / exp_sum;
      if (target_probability > 0) loss -= target_probability * std::log(probability);
      scores(x, offset) =
          std::isnan(true_offset) ? 0 : kLogitScale * (probability - target_probability);
    }
  }
  return loss;
}

// Samples a crop of `pair`, adds the gradient of its summed loss to `gradients`, and returns its
// mean loss.
double AccumulateCropGradient(const Network& network, const TrainingPair& pair,
                              SeededRandom& random, Network& gradients) {
  // Rejection sampling favors depth discontinuities, where window-based costs are least accurate.
  int crop_x = 0, crop_y = 0;
  float center_disparity = NAN;
  const auto is_on_discontinuity = [&] {
    const auto has_disparity_jump = [&](int dx, int dy) {
      return std::abs(pair.disparity(crop_x + kCropWidth / 2 + dx, crop_y + kCropHeight / 2 + dy) -
                      center_disparity) > 3;
    };
    return has_disparity_jump(3, 0) || has_disparity_jump(-3, 0) || has_disparity_jump(0, 3) ||
           has_disparity_jump(0, -3);
  };
  while (std::isnan(center_disparity) || (!is_on_discontinuity() && random.SampleBernoulli(0.97))) {
    crop_x = random.SampleInt(0, pair.left.width() - kCropWidth);
    crop_y = random.SampleInt(0, pair.left.height() - kCropHeight);
    center_disparity = pair.disparity(crop_x + kCropWidth / 2, crop_y + kCropHeight / 2);
  }
  // The candidate at offset i has disparity `max_disparity` - i.
  const int max_disparity = static_cast<int>(center_disparity) +
                            random.SampleInt(kCandidateCount / 4, 3 * kCandidateCount / 4);
  const int halo_px = GetReceptiveFieldRadius(network);
  const int left_stride = kCropWidth + 2 * halo_px;
  const int right_stride = left_stride + kCandidateCount;
  const int row_count = kCropHeight + 2 * halo_px;
  const ForwardPass left_pass(
      network,
      ComputeStereoInput(pair.left, crop_x - halo_px, crop_y - halo_px, left_stride, row_count),
      left_stride);
  const ForwardPass right_pass(network,
                               ComputeStereoInput(pair.right, crop_x - max_disparity - halo_px,
                                                  crop_y - halo_px, right_stride, row_count),
                               right_stride);
  Tensor left_gradient(left_pass.output().width(), kChannelCount, 0);
  Tensor right_gradient(right_pass.output().width(), kChannelCount, 0);
  double loss = 0, valid_pixel_count = 1e-9;
  for (int y = 0; y < kCropHeight; ++y) {
    std::array<float, kCropWidth> true_offsets{};  // NaN if unknown or outside the search range.
    for (int x = 0; x < kCropWidth; ++x) {
      const float true_offset =
          static_cast<float>(max_disparity) - pair.disparity(crop_x + x, crop_y + y);
      const bool is_valid = true_offset >= 0 && true_offset <= kCandidateCount - 1;
      true_offsets[x] = is_valid ? true_offset : NAN;
      valid_pixel_count += is_valid ? 1 : 0;
    }
    Image<float> scores(kCropWidth, kCandidateCount, 0);
    const auto add_product = [](const float* __restrict a, const float* __restrict b,
                                float* __restrict sum) {
      for (int x = 0; x < kCropWidth; ++x) sum[x] += a[x] * b[x];
    };
    for (int channel = 0; channel < kChannelCount; ++channel) {
      for (int offset = 0; offset < kCandidateCount; ++offset) {
        add_product(&left_pass.output()(y * left_stride, channel),
                    &right_pass.output()(y * right_stride + offset, channel), scores.Row(offset));
      }
    }
    loss += ComputeCrossEntropyGradient(true_offsets, scores);
    for (int channel = 0; channel < kChannelCount; ++channel) {
      for (int offset = 0; offset < kCandidateCount; ++offset) {
        add_product(scores.Row(offset), &right_pass.output()(y * right_stride + offset, channel),
                    &left_gradient(y * left_stride, channel));
        add_product(scores.Row(offset), &left_pass.output()(y * left_stride, channel),
                    &right_gradient(y * right_stride + offset, channel));
      }
    }
  }
  left_pass.Backpropagate(std::move(left_gradient), gradients);
  right_pass.Backpropagate(std::move(right_gradient), gradients);
  return loss / valid_pixel_count;
}

void WriteNetwork(const Path& path, const Network& network) {
  WriteFile(path, [&](std::ostream& stream) {
    stream << kWeightsFileHeader;
    for (const ConvolutionLayer& layer : network) {
      WriteLayerWeights(layer.input_channel_count, layer.output_channel_count, layer.weights, 3,
                        stream);
    }
  });
}

}  // namespace

void TrainDescriptor(const Path& middlebury_directory, const Path& output_path, int step_count) {
  constexpr int kVariantsPerPair = 5;  // The original and four augmentations.
  const std::vector<TrainingPair> original_pairs = LoadTrainingPairs(middlebury_directory);
  std::vector<TrainingPair> pairs(kVariantsPerPair * original_pairs.size());
  ParallelFor(static_cast<int>(pairs.size()), [&](int i) {
    pairs[i] = i % kVariantsPerPair == 0 ? original_pairs[i / kVariantsPerPair]
                                         : AugmentPair(original_pairs[i / kVariantsPerPair], i);
    pairs[i].disparity = MaskOccludedDisparities(pairs[i]);
  });

  std::vector<int> channel_counts(kLayerCount + 1, kChannelCount);
  channel_counts[0] = kStereoInputChannelCount;
  Network network = CreateRandomNetwork(
      channel_counts, [random = SeededRandom(0)]() mutable { return random.SampleNormal(); });
  AdamOptimizer optimizer;
  double mean_loss = 0;  // Accumulated over each 1000 steps.
  for (int step = 1; step <= step_count; ++step) {
    std::vector<Network> gradients(kCropsPerStep, CreateZeroNetwork(network));
    std::array<double, kCropsPerStep> losses{};
    ParallelFor(kCropsPerStep, [&](int crop_index) {
      SeededRandom random(step * kCropsPerStep + crop_index);
      losses[crop_index] = AccumulateCropGradient(
          network, pairs[random.SampleUint32() % pairs.size()], random, gradients[crop_index]);
    });
    // Linear warm-up, then cosine decay.
    const double learning_rate_factor =
        std::min(step / 100.0, (1 + std::cos(std::numbers::pi * step / step_count)) / 2);
    optimizer.UpdateWeights(gradients, static_cast<float>(kLearningRate * learning_rate_factor),
                            0.02F, network);
    for (const double loss : losses) mean_loss += loss / kCropsPerStep / 1000;
    if (step % 1000 == 0) std::println("step {}, loss {:.4f}", step, std::exchange(mean_loss, 0));
  }
  WriteNetwork(output_path, network);
}

}  // namespace relievo

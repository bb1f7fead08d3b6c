#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "relievo/core/image.h"
#include "relievo/nn/training.h"

namespace relievo {

// One descriptor per pixel, stored as one image per channel. Invalid pixels are 0.
using DescriptorMap = std::vector<PaddedImage<float>>;

// The additional margin of a `DescriptorMap`, which lets kernels load a whole SIMD vector.
inline constexpr int kDescriptorVectorMarginPx = 16;

// Two images on the same pixel grid, with NaN for invalid pixels.
struct AlignedImagePair {
  const GrayImage* first;
  const GrayImage* second;  // If null, randomly augmented crops of `first` are used.
};

// Returns the contrastive loss (Dong et al. 2018) of two aligned square crops: the descriptor
// distance of corresponding pixels, plus a hinge loss for the pixels at `negative_offsets`. Adds
// the gradient with respect to the weights to `gradients`.
double ComputeContrastiveLoss(const Network& network, const std::array<Tensor, 2>& inputs,
                              int crop_size_px,
                              std::span<const std::array<int, 2>> negative_offsets,
                              Network& gradients);

// A three-layer convolutional Siamese network that maps image gradients to dense descriptors.
class DescriptorNetwork {
 public:
  explicit DescriptorNetwork(uint32_t seed);
  // Throws unless `weights` has the size that `GetWeights` returns.
  explicit DescriptorNetwork(std::span<const float> weights);

  std::vector<float> GetWeights() const;

  void Train(std::span<const AlignedImagePair> pairs, int step_count, float learning_rate);
  // The descriptors have unit length. The result is zero-padded by `margin_px` plus one SIMD
  // vector.
  DescriptorMap ComputeDescriptors(const GrayImage& image, int margin_px = 1) const;

 private:
  Network network_;
  AdamOptimizer optimizer_;
  uint32_t next_crop_seed_;
};

}  // namespace relievo

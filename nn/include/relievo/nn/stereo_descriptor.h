#pragma once

#include "relievo/core/descriptors.h"
#include "relievo/nn/network.h"

namespace relievo {

// Returns the network used by `--cost learned`, trained by `relievo-lab train-descriptor`.
const Network& GetStereoNetwork();

inline constexpr int kStereoInputChannelCount = 2;

// Returns the network input for a rectangle of `image`, with a replicated border: the forward
// differences in x and y, range-compressed so that strong edges do not dominate weak texture.
Tensor ComputeStereoInput(const GrayImage& image, int left, int top, int width, int height);

// Returns `kDescriptorNorm` times the output of `network` for each pixel of `image`. For
// `projection`, see `RunTiledInference`; the L2 norm of its rows must not exceed 1.
DenseDescriptors ComputeQuantizedOutputs(const Network& network, const Image<float>& projection,
                                         const GrayImage& image);

// Computes the learned descriptor of each pixel of `image`.
DenseDescriptors DescribeForStereo(const GrayImage& image);

}  // namespace relievo

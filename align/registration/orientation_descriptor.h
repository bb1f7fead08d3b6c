#pragma once

#include "align/registration/descriptor_network.h"
#include "relievo/core/image.h"

namespace relievo {

// Returns a descriptor that needs no training and is invariant to contrast reversal: the locally
// normalized gradient with its angle doubled, and its magnitude. The channels are high-pass
// filtered, so they are not of unit length. NaN pixels of `image` are invalid. The padding is that
// of `DescriptorNetwork::ComputeDescriptors`.
DescriptorMap ComputeOrientationDescriptors(const GrayImage& image, int margin_px = 1);

}  // namespace relievo

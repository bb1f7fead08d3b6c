#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "relievo/core/image.h"
#include "relievo/core/image_size.h"

namespace relievo {

struct FeatureKeypoint {
  float x, y;  // In pixels; the center of the first pixel is (0.5, 0.5).
  Color color;
};

// A RootSIFT descriptor with L2 norm `kFeatureDescriptorNorm`. Components are at most 127, because
// products of larger bytes saturate on processors without VNNI.
using FeatureDescriptor = std::array<uint8_t, 128>;
inline constexpr int kFeatureDescriptorNorm = 400;

inline constexpr int kMaxFeatureCount = 8192;  // Per image.

struct ImageFeatures {
  std::vector<FeatureKeypoint> keypoints;
  std::vector<FeatureDescriptor> descriptors;  // One per keypoint.
};

// Returns the resolution at which to extract features from an image of `full_size`. Large images
// are halved where possible, so that dense matching can reuse the decoded image.
ImageSize ComputeFeatureImageSize(ImageSize full_size);

// Extracts SIFT features (Lowe 2004), distributed evenly over `image`. If `mask` is not empty,
// keypoints on its zero pixels are discarded.
ImageFeatures ExtractFeatures(const ColorImage& image, const Image<uint8_t>& mask = {});

}  // namespace relievo

#pragma once

#include <memory>
#include <string>

#include "relievo/sfm/features.h"

namespace relievo {

// A feature extraction back end. All methods may be called concurrently.
class FeatureExtractor {
 public:
  virtual ~FeatureExtractor() = default;

  // Returns the name, version, weights and device of the back end, for use in cache keys.
  virtual std::string GetIdentity() const = 0;

  // Returns the peak memory of one `ExtractFeatures` call, per pixel of its image.
  virtual size_t EstimateBytesPerPixel() const = 0;

  // Returns at most `kMaxFeatureCount` features. If `mask` is not empty, it has the size of `image`
  // and no keypoint lies on one of its zero pixels.
  virtual ImageFeatures ExtractFeatures(const ColorImage& image,
                                        const Image<uint8_t>& mask) const = 0;
};

// Returns the CPU back end that calls the free function `ExtractFeatures`.
std::unique_ptr<FeatureExtractor> CreateSiftExtractor();

}  // namespace relievo

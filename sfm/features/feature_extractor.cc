#include "relievo/sfm/feature_extractor.h"

namespace relievo {
namespace {

class SiftExtractor final : public FeatureExtractor {
 public:
  // Increment the version whenever the extracted features change.
  std::string GetIdentity() const override { return "name=sift version=1 weights=none device=cpu"; }

  size_t EstimateBytesPerPixel() const override { return 50; }

  ImageFeatures ExtractFeatures(const ColorImage& image,
                                const Image<uint8_t>& mask) const override {
    return relievo::ExtractFeatures(image, mask);
  }
};

}  // namespace

std::unique_ptr<FeatureExtractor> CreateSiftExtractor() {
  return std::make_unique<SiftExtractor>();
}

}  // namespace relievo

#include "relievo/sfm/feature_matcher.h"

namespace relievo {
namespace {

class NearestNeighborMatcher final : public FeatureMatcher {
 public:
  // Increment the version whenever the matches change.
  std::string GetIdentity() const override {
    return "name=nearest-neighbor version=1 weights=none device=cpu";
  }

  size_t EstimateBytesPerPair() const override {
    return 4 * kMaxFeatureCount * sizeof(FeatureDescriptor);
  }

  std::vector<FeatureMatch> MatchFeatures(const ImageFeatures& features1,
                                          const ImageFeatures& features2) const override {
    return MatchDescriptors(features1.descriptors, features2.descriptors);
  }
};

}  // namespace

std::unique_ptr<FeatureMatcher> CreateNearestNeighborMatcher() {
  return std::make_unique<NearestNeighborMatcher>();
}

}  // namespace relievo

#pragma once

#include <memory>
#include <string>
#include <vector>

#include "relievo/sfm/matching.h"

namespace relievo {

// A feature matching back end. All methods may be called concurrently.
class FeatureMatcher {
 public:
  virtual ~FeatureMatcher() = default;

  // Returns the name, version, weights and device of the back end, for use in cache keys.
  virtual std::string GetIdentity() const = 0;

  // Returns the peak memory for matching one image pair, including the features of both images.
  virtual size_t EstimateBytesPerPair() const = 0;

  // Returns putative matches, sorted by `FeatureMatch::index1`, as input for `VerifyMatches`.
  virtual std::vector<FeatureMatch> MatchFeatures(const ImageFeatures& features1,
                                                  const ImageFeatures& features2) const = 0;
};

// Returns the CPU back end that calls `MatchDescriptors`.
std::unique_ptr<FeatureMatcher> CreateNearestNeighborMatcher();

}  // namespace relievo

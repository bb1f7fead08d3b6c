#pragma once

#include <span>
#include <vector>

#include "sfm/mapping/reconstruction.h"

// Repeated structure folds a model without violating any match. What reveals the fold is the rest
// of the scene: two images then show different things at the same position (Zach et al. 2008;
// Heinly et al. 2014).
namespace relievo {

// Counts of the image regions that both images of a pair view from similar directions.
struct PairAgreement {
  double GetConflictRatio() const {
    return 1.0 * conflicting_region_count / (shared_region_count + conflicting_region_count);
  }
  bool IsInConflict() const;

  int shared_region_count = 0;
  // Both images have tie points there, but none in common, which chance does not explain.
  int conflicting_region_count = 0;
};

// Returns one element per pair of the view graph.
std::vector<PairAgreement> MeasurePairAgreements(const Reconstruction& reconstruction);

// Returns the fraction of the registered images that are in a pair with a conflict.
double ComputeConflictFraction(const Reconstruction& reconstruction,
                               std::span<const PairAgreement> agreements);

}  // namespace relievo

#pragma once

#include <vector>

#include "tools/lab/boosting.h"
#include "tools/lab/training_data.h"

namespace relievo {

// The scenes on which the candidate classifiers are trained.
struct CandidateScenes {
  std::vector<TrainingPair> pairs;
  std::vector<TrainingViewSet> view_sets;
};

CandidateScenes LoadCandidateScenes(const Path& middlebury_directory);

// Matches `scenes` with `forest`, and returns the features of label candidates in a deterministic
// random order. A sample is positive if its label is correct.
SampleSet CollectCandidateSamples(const CandidateScenes& scenes, const Forest& forest);

}  // namespace relievo

#pragma once

#include <array>
#include <cstdint>

#include "relievo/core/perceptron.h"
#include "relievo/stereo/engine.h"

// Alternatives to the forest that score the same candidate features. As for the forest, a score is
// `Forest::kScorePerLogit` times the log-odds that the candidate is correct.

namespace relievo {

// A support vector machine with an additive kernel. Its decision function is a sum of one function
// per feature, each stored as a lookup table that includes the Platt scaling.
using AdditiveSvm = std::array<std::array<int16_t, 256>, kCandidateFeatureCount>;

// Both write the score of each pixel of a tile row. `features` has one row per feature.
void EvaluateSvm(const AdditiveSvm& svm, const FeatureRow* features, ScoreRow& scores);
void EvaluateMlp(const Perceptron& mlp, const FeatureRow* features, ScoreRow& scores);

// Return the built-in classifiers, from `relievo-lab train-svm` and `train-mlp`.
const AdditiveSvm& GetCandidateSvm();
const Perceptron& GetCandidateMlp();

}  // namespace relievo

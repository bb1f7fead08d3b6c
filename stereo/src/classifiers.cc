#include "relievo/stereo/classifiers.h"

#include <algorithm>
#include <cmath>

#include "stereo/src/perceptron.h"

namespace relievo {

void EvaluateSvm(const AdditiveSvm& svm, const FeatureRow* features, ScoreRow& scores) {
  for (int x = 0; x < kTileSize; ++x) {
    int score = 0;
    for (int i = 0; i < kCandidateFeatureCount; ++i) score += svm[i][features[i][x]];
    scores[x] = static_cast<int16_t>(score);
  }
}

void EvaluateMlp(const Perceptron& mlp, const FeatureRow* features, ScoreRow& scores) {
  std::array<ActivationRow, kCandidateFeatureCount> inputs;
  for (int i = 0; i < kCandidateFeatureCount; ++i)
    std::ranges::copy(features[i], inputs[i].begin());
  std::ranges::transform(EvaluatePerceptron(mlp, inputs.data()), scores.begin(), [](float logit) {
    return static_cast<int16_t>(
        std::lrint(std::clamp<float>(logit * Forest::kScorePerLogit, -INT16_MAX, INT16_MAX)));
  });
}

}  // namespace relievo

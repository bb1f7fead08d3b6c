#include "relievo/stereo/classifiers.h"

#include <algorithm>
#include <vector>

#include "relievo/synth/random.h"
#include "tests/support/stereo_pair.h"

namespace relievo {
namespace {

TEST(Svm, SumsOneTableEntryPerFeature) {
  AdditiveSvm svm{};
  svm[0][7] = 30;
  svm.back()[255] = -100;
  std::array<FeatureRow, kCandidateFeatureCount> features{};
  features[0][1] = features[0][31] = 7;
  features.back()[2] = features.back()[31] = 255;
  ScoreRow scores, expected{0, 30, -100};
  expected[31] = -70;
  EvaluateSvm(svm, features.data(), scores);
  EXPECT_EQ(scores, expected);
}

TEST(Mlp, MatchesScalarEvaluation) {
  SeededRandom random(1);
  Perceptron mlp = {
      {kCandidateFeatureCount, kMaxPerceptronWidth}, {kMaxPerceptronWidth, 11}, {11, 1}};
  for (DenseLayer& layer : mlp) {
    layer.weights.resize(layer.output_count * layer.row_size());
    for (float& weight : layer.weights) weight = static_cast<float>(random.SampleNormal() / 10);
  }
  std::array<FeatureRow, kCandidateFeatureCount> features;
  for (FeatureRow& row : features)
    std::ranges::generate(row, [&] { return random.SampleInt(0, 255); });
  ForEachSimdTarget([&] {
    ScoreRow scores;
    EvaluateMlp(mlp, features.data(), scores);
    for (int x = 0; x < kTileSize; ++x) {
      std::vector<double> inputs(features.size());
      for (size_t i = 0; i < features.size(); ++i) inputs[i] = features[i][x];
      for (const DenseLayer& layer : mlp) {
        inputs.push_back(1);
        std::vector<double> outputs(layer.output_count);
        for (size_t i = 0; i < layer.weights.size(); ++i)
          outputs[i / inputs.size()] += layer.weights[i] * inputs[i % inputs.size()];
        for (double& output : outputs)
          output = &layer == &mlp.back() ? output : std::max(0.0, output);
        inputs = outputs;
      }
      ASSERT_NEAR(scores[x], inputs[0] * Forest::kScorePerLogit, 0.51) << "x " << x;
    }
  });
}

TEST(Classifiers, AreConfidentOnlyWhereTheImagesMatch) {
  const StereoPair pair = MakeTwoPlanePair(128, 64, 4, 4);
  const GrayImage unrelated_image = MakeRandomTexture(128, 64, 9);
  for (const MatchingMethod method : {MatchingMethod::kSvm, MatchingMethod::kMlp}) {
    const auto compute_confident_fraction = [&](const GrayImage& right) {
      const Disparities result =
          MatchPair(pair.left, right, {.max_disparity = 30, .engine = {.method = method}});
      return ComputePixelFraction(128, 64, 8,
                                  [&](int x, int y) { return result.confidence(x, y) > 230; });
    };
    EXPECT_GT(compute_confident_fraction(pair.right), 0.9);
    EXPECT_LT(compute_confident_fraction(unrelated_image), 0.1);
  }
}

TEST(Classifiers, RejectFourPaths) {
  const GrayImage image = MakeRandomTexture(40, 40, 1);
  for (const MatchingMethod method : {MatchingMethod::kSvm, MatchingMethod::kMlp}) {
    const PairOptions options{.max_disparity = 8, .engine = {.method = method, .path_count = 4}};
    EXPECT_THAT(GetErrorMessage([&] { MatchPair(image, image, options); }),
                testing::HasSubstr("needs 8 paths"));
  }
}

}  // namespace
}  // namespace relievo

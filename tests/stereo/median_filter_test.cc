#include "relievo/stereo/median_filter.h"

#include <algorithm>
#include <vector>

#include "relievo/core/resample.h"
#include "relievo/synth/random.h"
#include "tests/support/support.h"

namespace relievo {
namespace {

struct WeightedLabel {
  double label;
  int weight;
};

struct FilterNeighborhood {
  std::vector<WeightedLabel> neighbors;  // Sorted by label.
  int similarity_sum = 0;
};

FilterNeighborhood CollectFilterNeighborhood(const Image<uint8_t>& guide, const LabelMap& label_map,
                                             int x, int y) {
  FilterNeighborhood neighborhood;
  for (const auto [dx, dy] : kFilterTaps) {
    const int similarity = kFilterSimilarityWeights
        [std::min(30, std::abs(guide.AtClamped(x + dx, y + dy) - guide(x, y))) / 2];
    neighborhood.neighbors.push_back(
        {label_map.label.AtClamped(x + dx, y + dy),
         similarity * label_map.confidence.AtClamped(x + dx, y + dy) / 256});
    neighborhood.similarity_sum += similarity;
  }
  std::ranges::sort(neighborhood.neighbors, {}, &WeightedLabel::label);
  return neighborhood;
}

TEST(WeightedMedianFilter, MatchesScalarImplementation) {
  constexpr int kImageWidth = 75;
  constexpr int kImageHeight = 40;
  SeededRandom random(1);
  const Image<uint8_t> guide =
      ToBytes(TransformImage(MakeRandomTexture(kImageWidth, kImageHeight, 2),
                             [](float intensity) { return intensity / 4; }));
  LabelMap input{{kImageWidth, kImageHeight}, {kImageWidth, kImageHeight}};
  // The label clusters are 5 apart, so the bisection's tolerance cannot change the inlier set.
  for (float& label : input.label) {
    label = 2040 + 5.0F * random.SampleInt(0, 4) + random.SampleInt(0, 4) / 16.0F;
  }
  for (uint8_t& confidence : input.confidence) confidence = random.SampleInt(10, 255);
  ForEachSimdTarget([&] {
    LabelMap output = input;
    ApplyWeightedMedianFilter({guide, kFilterRadius}, output);
    for (int i = 0; i < kImageWidth * kImageHeight; ++i) {
      const auto [neighbors, similarity_sum] =
          CollectFilterNeighborhood(guide, input, i % kImageWidth, i / kImageWidth);
      double weight_sum = 0, cumulative_weight = 0, inlier_weight = 0, weighted_label_sum = 0;
      for (const WeightedLabel& neighbor : neighbors) weight_sum += neighbor.weight;
      auto median = neighbors.begin();
      while (2 * (cumulative_weight += median->weight) < weight_sum) ++median;
      for (const WeightedLabel& neighbor : neighbors) {
        if (std::abs(neighbor.label - median->label) > 1) continue;
        inlier_weight += neighbor.weight;
        weighted_label_sum += neighbor.weight * neighbor.label;
      }
      ASSERT_NEAR(output.label[i], weighted_label_sum / inlier_weight, 1e-3) << i;
      ASSERT_NEAR(output.confidence[i], 258 * inlier_weight / similarity_sum, 0.51);
    }
  });
}

}  // namespace
}  // namespace relievo

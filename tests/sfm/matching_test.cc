#include "relievo/sfm/matching.h"

#include <cmath>
#include <numeric>

#include "relievo/sfm/feature_matcher.h"
#include "relievo/sfm/pair_generator.h"
#include "relievo/sfm/retrieval.h"
#include "tests/sfm/test_images.h"
#include "tests/support/support.h"

namespace relievo {
namespace {

ImageFeatures ExtractCourtyardFeatures(uint32_t scene_seed, int image_id) {
  return ExtractFeatures(RenderCourtyardImage(scene_seed, image_id));
}

TwoViewGeometry MatchAndVerify(const ImageFeatures& features1, const ImageFeatures& features2) {
  return VerifyMatches(features1.keypoints, features2.keypoints,
                       CreateNearestNeighborMatcher()->MatchFeatures(features1, features2));
}

TEST(Matching, EqualsBruteForceSearch) {
  const std::vector<FeatureDescriptor> descriptors1 = ExtractCourtyardFeatures(2, 3).descriptors,
                                       descriptors2 = ExtractCourtyardFeatures(2, 4).descriptors;
  ASSERT_GT(descriptors2.size(), 1024) << "the input must span more than one column block";
  Eigen::MatrixXi dot_products(descriptors1.size(), descriptors2.size());
  for (int i = 0; i < dot_products.rows(); ++i) {
    for (int j = 0; j < dot_products.cols(); ++j) {
      dot_products(i, j) = std::inner_product(descriptors1[i].begin(), descriptors1[i].end(),
                                              descriptors2[j].begin(), 0);
    }
  }
  constexpr int kSquaredNorm = kFeatureDescriptorNorm * kFeatureDescriptorNorm;
  std::vector<FeatureMatch> expected_matches;
  for (int i = 0, best_column = 0, best_row = 0; i < dot_products.rows(); ++i) {
    Eigen::RowVectorXi row = dot_products.row(i);
    const int best_dot = row.maxCoeff(&best_column);
    row[best_column] = 0;
    dot_products.col(best_column).maxCoeff(&best_row);
    if (best_row == i && 4 * best_dot >= 3 * kSquaredNorm &&
        kSquaredNorm - best_dot <= 0.8 * 0.8 * (kSquaredNorm - row.maxCoeff())) {
      expected_matches.push_back({static_cast<uint16_t>(i), static_cast<uint16_t>(best_column)});
    }
  }
  ASSERT_GT(expected_matches.size(), 100);
  ForEachSimdTarget(
      [&] { EXPECT_TRUE(MatchDescriptors(descriptors1, descriptors2) == expected_matches); });
}

TEST(Matching, ReturnsNoMatchesForEmptyInput) {
  const std::vector<FeatureDescriptor> descriptors = ExtractCourtyardFeatures(2, 3).descriptors;
  EXPECT_TRUE(MatchDescriptors(descriptors, {}).empty());
  EXPECT_TRUE(MatchDescriptors({}, descriptors).empty());
}

TEST(Matching, RejectsUnrelatedPair) {
  EXPECT_TRUE(MatchAndVerify(ExtractCourtyardFeatures(2, 3), ExtractCourtyardFeatures(3, 6))
                  .inlier_matches.empty());
}

TEST(Matching, RejectsZeroBaselinePair) {
  const ImageFeatures features = ExtractCourtyardFeatures(2, 3);
  const TwoViewGeometry geometry = MatchAndVerify(features, features);
  EXPECT_TRUE(geometry.inlier_matches.empty());
  EXPECT_GT(geometry.stationary_match_count, 0.9 * features.keypoints.size());
}

TEST(Retrieval, RanksImageOfSameSceneFirst) {
  std::vector<ImageFeatures> image_features;
  std::vector<FeatureDescriptor> training_descriptors;
  for (int i = 0; i < 8; ++i) {
    image_features.push_back(ExtractCourtyardFeatures(i % 4, 3 + i / 4));
    training_descriptors.append_range(image_features.back().descriptors);
  }
  const VisualVocabulary vocabulary(training_descriptors);
  std::vector<VisualVocabulary::GlobalDescriptor> global_descriptors(8);
  for (int i = 0; i < 8; ++i)
    global_descriptors[i] = vocabulary.ComputeVlad(image_features[i].descriptors);
  const auto ranking = RankBySimilarity(global_descriptors, global_descriptors, 1);
  for (int i = 0; i < 8; ++i) EXPECT_THAT(ranking[i], testing::ElementsAre((i + 4) % 8));
}

TEST(PairGenerator, FindsGridNeighborsWithLinearPairCount) {
  constexpr int kGridSize = 30;
  std::vector<std::optional<Eigen::Vector3d>> positions_m(kGridSize * kGridSize);
  for (int i = 0; i < kGridSize * kGridSize; ++i)
    positions_m[i * 7 % positions_m.size()] = {static_cast<double>(i % kGridSize),
                                               std::floor(i / (1.0 * kGridSize)), 0};
  PairGenerator generator(positions_m, std::vector<std::vector<int>>(positions_m.size()));
  size_t pair_count = 0, adjacent_pair_count = 0;
  for (std::vector<ImagePair> pairs; !(pairs = generator.GenerateNextPairs()).empty();
       pair_count += pairs.size()) {
    for (const ImagePair& pair : pairs) {
      const double baseline_m = (*positions_m[pair.first] - *positions_m[pair.second]).norm();
      generator.RecordInlierCount(pair, baseline_m < 1.5 ? 100 : 0);
      adjacent_pair_count += baseline_m == 1 ? 1 : 0;
    }
  }
  EXPECT_EQ(adjacent_pair_count, 2 * kGridSize * (kGridSize - 1));
  EXPECT_LT(pair_count, 10 * positions_m.size());
}

TEST(PairGenerator, PairsConsecutiveFramesAndOverlappingSensorsOfRig) {
  constexpr int kSensorCount = 12, kFrameCount = 40, kImageCount = kSensorCount * kFrameCount;
  for (const bool is_interleaved : {true, false}) {
    std::vector<std::optional<RigSlot>> slots(kImageCount);
    for (int i = 0; i < kImageCount; ++i) {
      slots[i] = is_interleaved ? RigSlot{i / kSensorCount, i % kSensorCount}
                                : RigSlot{i % kFrameCount, i / kFrameCount};
    }
    PairGenerator generator(std::vector<std::optional<Eigen::Vector3d>>(kImageCount),
                            std::vector<std::vector<int>>(kImageCount), slots);
    int pair_count = 0, consecutive_count = 0, overlapping_count = 0;
    for (std::vector<ImagePair> pairs; !(pairs = generator.GenerateNextPairs()).empty();) {
      for (const ImagePair& pair : pairs) {
        const int frame_offset = slots[pair.second]->frame_index - slots[pair.first]->frame_index;
        const int sensor_offset =
            slots[pair.second]->sensor_index - slots[pair.first]->sensor_index;
        const bool is_consecutive = frame_offset == 1 && sensor_offset == 0;
        const bool is_overlapping = frame_offset == 0 && sensor_offset == 5;
        generator.RecordInlierCount(pair, is_consecutive || is_overlapping ? 100 : 0);
        ++pair_count;
        consecutive_count += is_consecutive ? 1 : 0;
        overlapping_count += is_overlapping ? 1 : 0;
      }
    }
    EXPECT_EQ(consecutive_count, kSensorCount * (kFrameCount - 1));
    EXPECT_EQ(overlapping_count, (kSensorCount - 5) * kFrameCount);
    EXPECT_LT(pair_count, 8 * kImageCount);
  }
}

TEST(PairGenerator, PrefersSimilarImagesAmongEqualPositions) {
  constexpr int kImageCount = 60;
  std::vector<std::vector<int>> retrieval_ranking(kImageCount);
  // Image 0 shares its position with images 1 to 29, of which 20 is the only similar one.
  retrieval_ranking[0] = {30, 31, 32, 33, 34, 35, 36, 37, 20};
  std::vector<std::optional<Eigen::Vector3d>> positions_m(kImageCount, Eigen::Vector3d::UnitX());
  std::fill_n(positions_m.begin(), 30, Eigen::Vector3d::Zero());
  EXPECT_THAT(PairGenerator(positions_m, retrieval_ranking).GenerateNextPairs(),
              testing::Contains(ImagePair(0, 20)));
}

}  // namespace
}  // namespace relievo

#include "relievo/sfm/mirror_detection.h"

#include <algorithm>
#include <cmath>
#include <random>
#include <ranges>

#include "tests/sfm/test_images.h"
#include "tests/support/support.h"

namespace relievo {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

TEST(MirrorDetection, MirroredFeaturesEqualThoseOfFlippedImage) {
  ColorImage image = RenderCourtyardImage(2, 3);
  const ImageFeatures mirrored = MirrorFeatures(ExtractFeatures(image), image.width());
  FlipHorizontally(image);
  const ImageFeatures expected = ExtractFeatures(image);
  const auto equal_count = std::ranges::count_if(
      MatchDescriptors(mirrored.descriptors, expected.descriptors), [&](FeatureMatch match) {
        const FeatureKeypoint &keypoint1 = mirrored.keypoints[match.index1],
                              &keypoint2 = expected.keypoints[match.index2];
        return std::hypot(keypoint1.x - keypoint2.x, keypoint1.y - keypoint2.y) < 0.3;
      });
  // The coarser octaves of the two images are sampled on different grids.
  EXPECT_GT(equal_count, 0.7 * expected.keypoints.size());
}

TEST(MirrorDetection, RecoversRandomMinorityDespiteWeakerFalseEdges) {
  std::mt19937 random(18);  // NOLINT(*-random-generator-seed): the test must be reproducible.
  for (int trial = 0; trial < 50; ++trial) {
    const int image_count = 3 + trial;
    std::vector<int> expected_indices;
    std::ranges::sample(std::views::iota(0, image_count), std::back_inserter(expected_indices),
                        static_cast<int>(random() % ((image_count + 1) / 2)), random);
    std::ranges::sort(expected_indices);
    const auto is_opposite = [&](int index1, int index2) {
      return std::ranges::contains(expected_indices, index1) !=
             std::ranges::contains(expected_indices, index2);
    };
    std::vector<ParityEdge> edges;
    for (int i = 1; i < image_count; ++i) {
      const auto j = static_cast<int>(random() % i), k = static_cast<int>(random() % i);
      edges.push_back({{k, i}, 99, !is_opposite(k, i)});
      edges.push_back({{j, i}, 100.0 + random() % 900, is_opposite(j, i)});
    }
    EXPECT_EQ(SelectImagesToFlip(edges, std::vector<bool>(image_count)), expected_indices);
  }
}

TEST(MirrorDetection, BreaksTiesTowardsUnmirroredImagesThenFirstImage) {
  const std::vector<ParityEdge> edges = {{{0, 1}, 100, true}};
  EXPECT_THAT(SelectImagesToFlip(edges, {true, false}), ElementsAre(0));
  EXPECT_THAT(SelectImagesToFlip(edges, {false, true}), ElementsAre(1));
  EXPECT_THAT(SelectImagesToFlip(edges, {false, false}), ElementsAre(1));
}

TEST(MirrorDetection, KeepsParityOfUnconnectedImages) {
  EXPECT_THAT(SelectImagesToFlip({}, {true, false, true}), IsEmpty());
}

// Matches all pairs of `images`, and returns the indices of those to flip.
std::vector<int> DetectImagesToFlip(const std::vector<ColorImage>& images) {
  const std::unique_ptr<FeatureMatcher> matcher = CreateNearestNeighborMatcher();
  std::vector<ImageFeatures> features;
  ViewGraph view_graph;
  for (int j = 0; j < std::ssize(images); ++j) {
    features.push_back(ExtractFeatures(images[j]));
    view_graph.images.push_back({.width = images[j].width(), .height = images[j].height()});
    for (int i = 0; i < j; ++i) {
      AddTwoViewGeometry({i, j},
                         VerifyMatches(features[i].keypoints, features[j].keypoints,
                                       matcher->MatchFeatures(features[i], features[j])),
                         view_graph);
    }
  }
  return SelectImagesToFlip(
      FindParityEdges(view_graph, *matcher, [&](int index) { return features[index]; }),
      std::vector<bool>(images.size()));
}

// Returns overlapping crops of a facade whose right half mirrors its left half, except in the top
// two fifths.
std::vector<ColorImage> CropSymmetricFacade() {
  constexpr int kFacadeWidth = 480, kCropWidth = 320, kHeight = 200;
  const GrayImage texture = MakeRandomTexture(kFacadeWidth, kHeight, 7);
  std::vector<ColorImage> crops;
  for (int offset = 0; offset + kCropWidth <= kFacadeWidth; offset += 40) {
    ColorImage& crop = crops.emplace_back(kCropWidth, kHeight);
    for (int y = 0; y < kHeight; ++y) {
      for (int x = offset; x < offset + kCropWidth; ++x) {
        const auto gray = static_cast<uint8_t>(
            texture(y < kHeight * 2 / 5 ? x : std::min(x, kFacadeWidth - 1 - x), y));
        crop(x - offset, y) = {gray, gray, gray};
      }
    }
  }
  return crops;
}

TEST(MirrorDetection, FlipsOnlyMirroredImagesOfSymmetricFacade) {
  std::vector<ColorImage> images = CropSymmetricFacade();
  EXPECT_THAT(DetectImagesToFlip(images), IsEmpty());
  FlipHorizontally(images[2]);
  EXPECT_THAT(DetectImagesToFlip(images), ElementsAre(2));
}

TEST(MirrorDetection, FindsMirroredImageOutsideCaptureOrder) {
  std::vector<ColorImage> images(6);
  for (int i = 0; i < 6; ++i) images[i] = RenderCourtyardImage(2 + i % 2, 3 + i / 2);
  FlipHorizontally(images[4]);
  EXPECT_THAT(DetectImagesToFlip(images), ElementsAre(4));
}

}  // namespace
}  // namespace relievo

#include "relievo/sfm/features.h"

#include <algorithm>
#include <cmath>

#include "relievo/core/resample.h"
#include "relievo/sfm/feature_extractor.h"
#include "relievo/sfm/matching.h"
#include "relievo/synth/random.h"
#include "tests/sfm/test_images.h"
#include "tests/support/support.h"

namespace relievo {
namespace {

TEST(Features, LocalizesGaussianBlobWithSubpixelAccuracy) {
  SeededRandom random(1);
  ForEachSimdTarget([&] {
    const double center_x = random.SampleUniform(40, 60), center_y = random.SampleUniform(40, 60),
                 sigma_px = random.SampleUniform(1.5, 7);
    ColorImage image(101, 99);
    for (int row = 0; row < image.height(); ++row) {
      for (int column = 0; column < image.width(); ++column) {
        const double radius_px = std::hypot(column + 0.5 - center_x, row + 0.5 - center_y);
        const auto gray =
            static_cast<uint8_t>(30.5 + 200 * std::exp(-std::pow(radius_px / sigma_px, 2) / 2));
        image(column, row) = {gray, gray, gray, 0};
      }
    }
    double min_error_px = INFINITY;
    for (const FeatureKeypoint& keypoint : ExtractFeatures(image).keypoints)
      min_error_px =
          std::min(min_error_px, std::hypot(keypoint.x - center_x, keypoint.y - center_y));
    EXPECT_LT(min_error_px, 0.03 * sigma_px + 0.03) << "sigma_px = " << sigma_px;
  });
}

TEST(Features, IsInvariantToRotationScaleAndExposure) {
  const ColorImage image1 = RenderCourtyardImage(1, 4);
  const Eigen::Affine2f image1_from_image2 = Eigen::Translation2f(160, 120) *
                                             Eigen::Rotation2Df(2) * Eigen::Scaling(0.7F) *
                                             Eigen::Translation2f(-110, -110);
  ColorImage image2 = RemapImage(
      image1, 220, 220, [&](int y, std::span<float> source_x, std::span<float> source_y) {
        for (int x = 0; x < 220; ++x) {
          const Eigen::Vector2f source = image1_from_image2 * Eigen::Vector2f(x + 0.5, y + 0.5);
          source_x[x] = source.x() - 0.5F;
          source_y[x] = source.y() - 0.5F;
        }
      });
  for (Color& color : image2)
    color = {static_cast<uint8_t>(color.r / 2), static_cast<uint8_t>(color.g / 2),
             static_cast<uint8_t>(color.b / 2)};
  ForEachSimdTarget([&] {
    const ImageFeatures features1 = ExtractFeatures(image1), features2 = ExtractFeatures(image2);
    const std::vector<FeatureMatch> matches =
        MatchDescriptors(features1.descriptors, features2.descriptors);
    const auto inlier_count = std::ranges::count_if(matches, [&](FeatureMatch match) {
      const FeatureKeypoint &keypoint1 = features1.keypoints[match.index1],
                            &keypoint2 = features2.keypoints[match.index2];
      return (image1_from_image2 * Eigen::Vector2f(keypoint2.x, keypoint2.y) -
              Eigen::Vector2f(keypoint1.x, keypoint1.y))
                 .norm() < 1;
    });
    EXPECT_GT(inlier_count, 150);
    EXPECT_GT(inlier_count, 0.9 * matches.size());
    EXPECT_TRUE(
        VerifyMatches(features1.keypoints, features2.keypoints, matches).is_planar_or_panoramic);
  });
}

TEST(Features, ExcludesMaskedPixels) {
  Image<uint8_t> mask(320, 240, 1);
  std::fill_n(mask.begin(), 320 * 120, 0);
  EXPECT_THAT(CreateSiftExtractor()->ExtractFeatures(RenderCourtyardImage(1, 4), mask).keypoints,
              testing::AllOf(testing::SizeIs(testing::Gt(100)),
                             testing::Each(testing::Field(&FeatureKeypoint::y, testing::Ge(120)))));
}

TEST(Features, ReturnsNoKeypointsForUniformImages) {
  for (const int side_px : {1, 2, 13, 64})
    EXPECT_THAT(ExtractFeatures(ColorImage(side_px, side_px, {9, 9, 9, 0})).keypoints,
                testing::IsEmpty());
}

TEST(Features, DownscalesOnlyLargeImages) {
  EXPECT_EQ(ComputeFeatureImageSize({2000, 1500}), (ImageSize{2000, 1500}));
  EXPECT_EQ(ComputeFeatureImageSize({2400, 1800}), (ImageSize{1600, 1200}));
  EXPECT_EQ(ComputeFeatureImageSize({3000, 4000}), (ImageSize{1500, 2000}));
  EXPECT_EQ(ComputeFeatureImageSize({8000, 6000}), (ImageSize{3200, 2400}));
}

}  // namespace
}  // namespace relievo

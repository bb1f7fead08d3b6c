#include <Eigen/Geometry>
#include <cmath>

#include "align/registration/gauss_newton.h"
#include "align/registration/gaussian_blur.h"
#include "align/registration/orientation_descriptor.h"
#include "relievo/align/align.h"
#include "relievo/synth/random.h"
#include "tests/support/files.h"
#include "tests/support/geometry.h"

namespace relievo {
namespace {

constexpr int kThermalWidth = 400, kThermalHeight = 300, kThermalMarginPx = 60;

// Renders a view that is larger than the test images by `kThermalMarginPx` on each side.
GrayImage RenderViewWithMargin(uint32_t seed) {
  return RenderView(SyntheticScene({.seed = seed}), LookAt({0, -6.5, 3}, {0, 0, 0.5}),
                    kThermalWidth + 2 * kThermalMarginPx, kThermalHeight + 2 * kThermalMarginPx)
      .gray_view.image;
}

GrayImage CropMargin(const GrayImage& view, const Eigen::Matrix3d& fixed_from_crop) {
  return WarpPerspective(
      view,
      Eigen::Affine2d(Eigen::Translation2d(kThermalMarginPx, kThermalMarginPx)).matrix() *
          fixed_from_crop,
      kThermalWidth, kThermalHeight);
}

// Simulates a thermal camera: the contrast of `view` changes sign across the image, and it is
// superimposed with unrelated structure, blurred and noisy.
GrayImage SimulateThermalImage(const GrayImage& view, SeededRandom& random) {
  GrayImage thermal(view.width(), view.height());
  for (int y = 0; y < view.height(); ++y) {
    for (int x = 0; x < view.width(); ++x) {
      const double phase_rad = view(x, y) / 40 + x / 50.0 + y / 70.0;
      thermal(x, y) =
          static_cast<float>(40 * std::sin(phase_rad) + 0.7 * view(x, view.height() - 1 - y));
    }
  }
  thermal = ApplyGaussianBlur(thermal, 1.2);
  for (float& value : thermal) value += static_cast<float>(2 * random.SampleNormal());
  return thermal;
}

// Returns a homography with all eight degrees of freedom. Each parameter displaces the corners by
// up to `max_relative_shift` times the image width.
Eigen::Matrix3d SampleHomography(double max_relative_shift, SeededRandom& random) {
  HomographyDelta delta;
  for (double& parameter : delta) parameter = 2 * max_relative_shift * random.SampleUniform(-1, 1);
  constexpr double kCenterX = kThermalWidth / 2.0, kCenterY = kThermalHeight / 2.0;
  return DeltaToHomography(
      delta, Eigen::Matrix3d{{kCenterX, 0, kCenterX}, {0, kCenterY, kCenterY}, {0, 0, 1}});
}

double ComputeMeanCornerError(const Eigen::Matrix3d& fixed_from_fixed) {
  double error_sum_px = 0;
  for (int i = 0; i < 4; ++i) {
    const Eigen::Vector2d corner(kThermalWidth * (i & 1), kThermalHeight * (i >> 1));
    error_sum_px += ((fixed_from_fixed * corner.homogeneous()).hnormalized() - corner).norm();
  }
  return error_sum_px / 4;
}

class ThermalAlignment : public testing::TestWithParam<uint32_t> {
 protected:
  SeededRandom random{GetParam()};
  const GrayImage view = RenderViewWithMargin(GetParam());
  const GrayImage fixed = CropMargin(view, Eigen::Matrix3d::Identity());
};

TEST_P(ThermalAlignment, RecoversRandomHomography) {
  const Eigen::Matrix3d fixed_from_moving = SampleHomography(0.04, random);
  ASSERT_GT(ComputeMeanCornerError(fixed_from_moving), 10);
  const AlignmentResult result =
      AlignImages(fixed, CropMargin(SimulateThermalImage(view, random), fixed_from_moving));
  EXPECT_TRUE(result.is_aligned);
  EXPECT_LT(ComputeMeanCornerError(fixed_from_moving * result.moving_from_fixed), 2);
}

TEST_P(ThermalAlignment, RejectsMirroredImage) {
  GrayImage moving = CropMargin(SimulateThermalImage(view, random), Eigen::Matrix3d::Identity());
  FlipHorizontally(moving);
  EXPECT_FALSE(AlignImages(fixed, moving).is_aligned);
}

INSTANTIATE_TEST_SUITE_P(Seeds, ThermalAlignment, testing::Values(1, 2));

TEST(OrientationDescriptors, AreInvariantToGainOffsetAndSign) {
  SeededRandom random(1);
  GrayImage image(40, 30);
  for (float& value : image) value = static_cast<float>(random.SampleUniform(0, 255));
  image(20, 15) = NAN;
  const DescriptorMap expected = ComputeOrientationDescriptors(image);
  const DescriptorMap actual = ComputeOrientationDescriptors(
      TransformImage(image, [](float value) { return 100 - 0.3F * value; }));
  for (size_t channel = 0; channel < expected.size(); ++channel) {
    EXPECT_NE(*actual[channel].At(8, 8), 0);
    EXPECT_EQ(*actual[channel].At(20, 15), 0);
    for (int y = 0; y < image.height(); ++y) {
      for (int x = 0; x < image.width(); ++x)
        ASSERT_NEAR(*actual[channel].At(x, y), *expected[channel].At(x, y), 1e-3);
    }
  }
}

}  // namespace
}  // namespace relievo

#include "relievo/align/align.h"

#include <Eigen/Geometry>
#include <algorithm>
#include <array>
#include <cmath>
#include <sstream>

#include "align/registration/gauss_newton.h"
#include "relievo/core/resample.h"
#include "relievo/io/photo.h"
#include "relievo/pipeline/align_files.h"
#include "relievo/synth/random.h"
#include "tests/support/files.h"
#include "tests/support/geometry.h"

namespace relievo {
namespace {

using testing::HasSubstr;

// The moving image has a lower resolution and a slight rotation and perspective distortion.
const Eigen::Matrix3d kFixedFromMoving{{1.12, 0.04, 14}, {-0.03, 1.15, 20}, {8e-5, -1e-4, 1}};

GrayImage RenderFixedImage(uint32_t seed) {
  return RenderView(SyntheticScene({.seed = seed}), LookAt({0, -6.5, 3}, {0, 0, 0.5}), 400, 300)
      .gray_view.image;
}

// Warps `fixed` and applies a V-shaped tone curve, as a different spectral band might.
GrayImage SimulateMovingImage(const GrayImage& fixed) {
  return TransformImage(WarpPerspective(fixed, kFixedFromMoving, 320, 230),
                        [](float value) { return 20 + 1.5F * std::abs(value - 110); });
}

// Returns the largest transfer error at the corners of the moving image, in pixels.
double ComputeMaxCornerError(const Eigen::Matrix3d& moving_from_fixed) {
  double max_error_px = 0;
  for (int i = 0; i < 4; ++i) {
    const Eigen::Vector2d corner(319 * (i & 1), 229 * (i >> 1));
    const Eigen::Vector2d transferred =
        (moving_from_fixed * kFixedFromMoving * corner.homogeneous()).hnormalized();
    max_error_px = std::max(max_error_px, (transferred - corner).norm());
  }
  return max_error_px;
}

TEST(WarpPerspective, InterpolatesBilinearlyOnEverySimdTarget) {
  GrayImage ramp(37, 20);
  for (int y = 0; y < 20; ++y) {
    for (int x = 0; x < 37; ++x) ramp(x, y) = 2.0F * x + 5.0F * y;
  }
  ForEachSimdTarget([&] {
    // This translation is along an isoline of the ramp.
    const GrayImage warped =
        WarpPerspective(ramp, Eigen::Matrix3d{{1, 0, 1.25}, {0, 1, -0.5}, {0, 0, 1}}, 37, 20);
    EXPECT_EQ(
        ComputePixelFraction(
            37, 20, 2, [&](int x, int y) { return std::abs(warped(x, y) - ramp(x, y)) < 1e-4; }),
        1);
    EXPECT_TRUE(std::isnan(warped(36, 5)));
  });
}

TEST(ContrastiveLoss, GradientMatchesFiniteDifferences) {
  constexpr int kCropSizePx = 12;
  SeededRandom random(1);
  const auto sample_normal = [&] { return random.SampleNormal(); };
  const Network network = CreateRandomNetwork(std::array{2, 5, 4}, sample_normal);
  std::array<Tensor, 2> inputs = {Tensor(kCropSizePx * kCropSizePx, 2),
                                  Tensor(kCropSizePx * kCropSizePx, 2)};
  for (Tensor& input : inputs) std::ranges::generate(input, sample_normal);
  const std::array<std::array<int, 2>, 2> negative_offsets = {{{-2, 1}, {3, 0}}};
  Network gradients = CreateZeroNetwork(network), unused_gradients = gradients;
  ComputeContrastiveLoss(network, inputs, kCropSizePx, negative_offsets, gradients);
  double error_l1_norm = 0, gradient_l1_norm = 0;
  for (size_t layer = 0; layer < network.size(); ++layer) {
    for (size_t i = 0; i < network[layer].weights.size(); ++i) {
      const auto compute_loss = [&](float step) {
        Network perturbed = network;
        perturbed[layer].weights[i] += step;
        return ComputeContrastiveLoss(perturbed, inputs, kCropSizePx, negative_offsets,
                                      unused_gradients);
      };
      error_l1_norm += std::abs((compute_loss(1e-3F) - compute_loss(-1e-3F)) / 2e-3 -
                                gradients[layer].weights[i]);
      gradient_l1_norm += std::abs(gradients[layer].weights[i]);
    }
  }
  EXPECT_LT(error_l1_norm, 0.02 * gradient_l1_norm);
}

// Samples an analytic field of unit descriptors through `homography`.
DescriptorMap SampleSinusoidalDescriptors(const Eigen::Matrix3d& homography) {
  DescriptorMap descriptors(4, PaddedImage<float>::CreateFilled(162, 122, 16, 0));
  for (int i = 0; i < 162 * 122; ++i) {
    const Eigen::Array2d phase =
        (homography * Eigen::Vector2i(i % 162, i / 162).cast<double>().homogeneous())
            .hnormalized()
            .array() /
        4;
    const std::array values = {std::sin(phase.x() + 0.1), std::cos(phase.x() + 0.1),
                               std::sin(phase.y()), std::cos(phase.y())};
    for (int c = 0; c < 4; ++c)
      *descriptors[c].At(i % 162, i / 162) = static_cast<float>(values[c] / std::sqrt(2.0));
  }
  return descriptors;
}

class AlignmentLoss : public testing::Test {
 protected:
  // Returns the loss after `update` is applied to the misaligned homography.
  LinearizedAlignmentLoss LinearizeLoss(const Eigen::Matrix3d& update) const {
    return {fixed, SampleSinusoidalDescriptors(misalignment * update)};
  }

  HomographyDelta ComputeNumericGradient() const {
    HomographyDelta gradient;
    for (int i = 0; i < 8; ++i) {
      const auto compute_loss = [&](double step) {
        return LinearizeLoss(initial_loss.ToHomography(step * HomographyDelta::Unit(i))).loss;
      };
      gradient[i] = (compute_loss(1e-3) - compute_loss(-1e-3)) / 2e-3;
    }
    return gradient;
  }

  const Eigen::Matrix3d misalignment{{1.004, 0.006, 0.5}, {-0.005, 0.995, -0.7}, {2e-5, -3e-5, 1}};
  const DescriptorMap fixed = SampleSinusoidalDescriptors(Eigen::Matrix3d::Identity());
  const LinearizedAlignmentLoss initial_loss = LinearizeLoss(Eigen::Matrix3d::Identity());
};

TEST_F(AlignmentLoss, GradientMatchesFiniteDifferences) {
  const HomographyDelta numeric_gradient = ComputeNumericGradient();
  EXPECT_LT((numeric_gradient - initial_loss.gradient).norm(), 0.04 * numeric_gradient.norm());
}

TEST_F(AlignmentLoss, GaussNewtonUpdateReducesGradient) {
  EXPECT_LT(LinearizeLoss(initial_loss.ComputeUpdate()).gradient.norm(),
            0.1 * ComputeNumericGradient().norm());
}

TEST(AlignImages, AlignsNonMonotonicToneCurve) {
  const GrayImage fixed = RenderFixedImage(11);
  const AlignmentResult result = AlignImages(fixed, SimulateMovingImage(fixed));
  EXPECT_TRUE(result.is_aligned);
  EXPECT_LT(ComputeMaxCornerError(result.moving_from_fixed), 0.5);
}

TEST(AlignImages, IsIndependentOfThreadCount) {
  const GrayImage fixed = RenderFixedImage(11), moving = SimulateMovingImage(fixed);
  AlignmentResult serial_result, parallel_result;
  RunWithThreadCount(1, [&] { serial_result = AlignImages(fixed, moving); });
  RunWithThreadCount(3, [&] { parallel_result = AlignImages(fixed, moving); });
  EXPECT_EQ(serial_result.moving_from_fixed, parallel_result.moving_from_fixed);
}

TEST(AlignImages, AlignsInvertedContrastWithAndWithoutTraining) {
  const GrayImage fixed = RenderFixedImage(11);
  const GrayImage inverted = TransformImage(WarpPerspective(fixed, kFixedFromMoving, 320, 230),
                                            [](float value) { return 255 - value; });
  for (const bool should_train : {false, true}) {
    const AlignmentResult result = AlignImages(fixed, inverted, {.should_train = should_train});
    EXPECT_TRUE(result.is_aligned);
    EXPECT_LT(ComputeMaxCornerError(result.moving_from_fixed), 0.5);
  }
}

class AlignCommand : public testing::Test {
 protected:
  // Aligns a 16-bit moving image to an 8-bit fixed image.
  void SetUp() override {
    WritePng(directory / "fixed.png", ToBytes(fixed));
    WriteTiff(
        directory / "moving.tif",
        {{TransformImage(SimulateMovingImage(fixed), [](float value) { return 10 * value; })}, 16});
    RunAlignment("fixed.png", "moving.tif");
  }

  void RunAlignment(const Path& fixed_name, const Path& moving_name) const {
    AlignFiles(directory / fixed_name, directory / moving_name, directory / "output", {});
  }

  const TempDirectory directory;
  const GrayImage fixed = RenderFixedImage(11);
};

TEST_F(AlignCommand, WritesHomographyAndWarpedImageAtInputBitDepth) {
  Eigen::Matrix3d moving_from_fixed;
  std::istringstream text(ReadFile(directory / "output/homography.txt"));
  for (int i = 0; i < 9; ++i) text >> moving_from_fixed(i / 3, i % 3);
  EXPECT_LT(ComputeMaxCornerError(moving_from_fixed), 0.5);
  const MultibandImage aligned = ReadMultibandImage(directory / "output/aligned.tif");
  EXPECT_EQ(aligned.bit_depth, 16);
  const auto has_expected_value = [&](int x, int y) {
    return std::abs(aligned.bands.at(0)(x, y) - 200 - 15 * std::abs(fixed(x, y) - 110)) < 150;
  };
  EXPECT_GT(ComputePixelFraction(400, 300, 60, has_expected_value), 0.9);
  EXPECT_EQ(aligned.bands[0](0, 0), 0);
}

TEST_F(AlignCommand, RejectsUnrelatedImages) {
  for (const GrayImage& unrelated :
       {RenderFixedImage(12), GrayImage(300, 200, 7), GrayImage(3000, 48, 0)}) {
    WritePng(directory / "unrelated.png", ToBytes(unrelated));
    EXPECT_THAT(GetErrorMessage([&] { RunAlignment("fixed.png", "unrelated.png"); }),
                HasSubstr("cannot be aligned"));
    EXPECT_THAT(GetErrorMessage([&] { RunAlignment("unrelated.png", "fixed.png"); }),
                HasSubstr("cannot be aligned"));
    EXPECT_FALSE(exists(directory / "output/homography.txt"));
  }
}

TEST_F(AlignCommand, ArchivesPreviousResultsOnFailure) {
  WritePng(directory / "unrelated.png", ToBytes(RenderFixedImage(12)));
  ASSERT_THAT(GetErrorMessage([&] { RunAlignment("fixed.png", "unrelated.png"); }),
              HasSubstr("cannot be aligned"));
  EXPECT_TRUE(exists(directory / "output/previous/1/homography.txt"));
}

}  // namespace
}  // namespace relievo

#include <Eigen/Dense>
#include <array>
#include <cmath>

#include "relievo/mvs/local_planes.h"
#include "relievo/mvs/merge.h"
#include "relievo/mvs/refine.h"
#include "relievo/mvs/slant_prior.h"
#include "relievo/stereo/gradient_integration.h"
#include "relievo/synth/random.h"
#include "tests/support/geometry.h"
#include "tests/support/support.h"

namespace relievo {
namespace {

constexpr int kWidth = 70;
constexpr int kHeight = 45;
const PinholeCamera kCamera{kWidth, kHeight, 80, 82, 34, 23};

Image<float> MakeRamp(float intercept, float slope_x, float slope_y) {
  Image<float> image(kWidth, kHeight);
  for (int y = 0; y < kHeight; ++y) {
    for (int x = 0; x < kWidth; ++x) image(x, y) = intercept + slope_x * x + slope_y * y;
  }
  return image;
}

TEST(TileWarper, MatchesScalarProjectionAndInterpolation) {
  const View reference{kCamera, LookAt({0, -5, 1}, {0, 0, 0})};
  const View source{kCamera, LookAt({1, -4, 1.5}, {0.8, 0, 0})};
  const GrayImage image = MakeRandomTexture(kWidth, kHeight, 1);
  const PaddedImage<float> surface(MakeRamp(0.1F, 0.001F, 0.002F), kWindowRadius);
  ForEachSimdTarget([&] {
    const SourceImage source_image{{reference, source}, ToQuads(image), 1};
    TileWarper warper(source_image.ToRef(), 0, 0, surface.pixels());
    const PaddedTile tile = warper.WarpTile(0.05F);
    int visible_count = 0;
    for (int i = 0; i < kPaddedTileSize * kPaddedTileSize; ++i) {
      const int x = i % kPaddedTileSize - kWindowRadius, y = i / kPaddedTileSize - kWindowRadius;
      const Eigen::Vector3d point = kCamera.GetRay(x, y) / (*surface.At(x, y) + 0.05);
      const Eigen::Array2d pixel =
          kCamera.Project(source.cam_from_world * reference.cam_from_world.Inverse() * point)
              .array() -
          0.5;
      const Eigen::Array2d clamped = pixel.max(0).min(Eigen::Array2d(kWidth - 1, kHeight - 1));
      const float actual = tile.data[i / kPaddedTileSize * tile.stride + i % kPaddedTileSize];
      ASSERT_EQ(std::isnan(actual), (pixel - clamped).abs().sum() > kWindowRadius);
      if (std::isnan(actual)) continue;
      const Eigen::Array2i top_left = clamped.cast<int>();
      const auto interpolate_row = [&](int row) {
        return std::lerp(image.AtClamped(top_left.x(), row), image.AtClamped(top_left.x() + 1, row),
                         clamped.x() - top_left.x());
      };
      const double expected =
          std::lerp(interpolate_row(top_left.y()), interpolate_row(top_left.y() + 1),
                    clamped.y() - top_left.y());
      ASSERT_NEAR(actual, expected, 0.02);
      ++visible_count;
    }
    EXPECT_THAT(visible_count, testing::AllOf(testing::Gt(200), testing::Lt(1200)));
  });
}

PairLabels MakeUniformPair(float label, uint8_t confidence, float inverse_depth_step) {
  return {{{19, 1, label}, {19, 1, confidence}}, inverse_depth_step};
}

TEST(MergePairs, PrefersTwoConsistentPairsToOneConfidentOutlier) {
  const std::array pairs = {MakeUniformPair(10, 127, 0.02F), MakeUniformPair(70, 191, 0.01F),
                            MakeUniformPair(20.5F, 127, 0.01F), MakeUniformPair(NAN, 0, 0.01F)};
  ForEachSimdTarget([&] {
    const MergedDepth merged = MergePairs(pairs);
    // Half the step gives four times the weight.
    EXPECT_NEAR(merged.inverse_depth(18, 0), (0.2 + 4 * 0.205) / 5, 1e-6);
    // Two inliers of confidence 1/2 give 3/4, which the outlier of confidence 3/4 then reduces.
    EXPECT_NEAR(merged.confidence(18, 0), 255 * 0.75 / (1 + 0.75 * 0.75), 1);
  });
}

TEST(MergePairs, ReturnsZeroConfidenceWithoutLabels) {
  const std::array pairs = {MakeUniformPair(NAN, 0, 0.01F)};
  ForEachSimdTarget([&] { EXPECT_EQ(MergePairs(pairs).confidence(0, 0), 0); });
}

TEST(FitLocalPlanes, MatchesScalarWeightedLeastSquares) {
  SeededRandom random(1);
  const Image<float> slant = MakeRamp(0, 1.5F, -2);
  Image<float> values = slant, weights(kWidth, kHeight);
  for (float& value : values) {
    value +=
        static_cast<float>(random.SampleUniform(0, 1) + (random.SampleBernoulli(0.1) ? 20 : 0));
  }
  for (float& weight : weights) weight = static_cast<float>(random.SampleUniform(0.5, 2));
  ForEachSimdTarget([&] {
    const LocalPlanes planes = FitLocalPlanes(values, weights, {slant, 1}, 1, 2);
    for (int x = 1; x < kWidth - 1; ++x) {
      const int y = 1 + x * 7 % (kHeight - 2);
      Eigen::Matrix3d normal_matrix = Eigen::Matrix3d::Zero();
      Eigen::Vector3d rhs = Eigen::Vector3d::Zero();
      for (int tap = 0; tap < 25; ++tap) {
        const int i = tap % 5 - 2, j = tap / 5 - 2, u = x + 2 * i, v = y + 2 * j;
        if (!values.Contains(u, v)) continue;
        const double residual = values(u, v) - slant(u, v) - (values(x, y) - slant(x, y));
        if (std::abs(residual) > 10) continue;
        const Eigen::Vector3d basis(1, i, j);
        normal_matrix +=
            weights(u, v) * (basis * basis.transpose() +
                             Eigen::Vector3d(0, 0.02, 0.02).asDiagonal().toDenseMatrix());
        rhs += weights(u, v) * residual * basis;
      }
      const Eigen::Vector3d solution = normal_matrix.inverse() * rhs;
      ASSERT_NEAR(planes.inverse_depth(x, y), values(x, y) + solution[0], 1e-3);
      ASSERT_NEAR(planes.slope_x(x, y), 1.5 + solution[1] / 2, 1e-3);
      ASSERT_NEAR(planes.slope_y(x, y), -2 + solution[2] / 2, 1e-3);
    }
  });
}

TEST(ComputeNormals, RecoversPlaneNormal) {
  const Eigen::Vector3d expected = Eigen::Vector3d(0.3, -0.5, -0.8).normalized();
  const auto get_inverse_depth = [&](int x, int y) {
    return static_cast<float>(-expected.dot(kCamera.GetRay(x, y)) / 4);
  };
  const float slope_x = get_inverse_depth(1, 0) - get_inverse_depth(0, 0);
  const float slope_y = get_inverse_depth(0, 1) - get_inverse_depth(0, 0);
  const LocalPlanes planes{MakeRamp(get_inverse_depth(0, 0), slope_x, slope_y),
                           MakeRamp(slope_x, 0, 0), MakeRamp(slope_y, 0, 0)};
  ForEachSimdTarget([&] {
    for (const PackedNormal actual : ComputeNormals(planes, kCamera)) {
      ASSERT_LT((Eigen::Vector3d(actual.x, actual.y, actual.z) - 127 * expected)
                    .lpNorm<Eigen::Infinity>(),
                0.52);
    }
  });
}

// Refines an initial disparity of 5 px on a rectified pair whose true disparity is 5.3 px. The
// texture is smooth, so interpolation is nearly exact. Inverse depth equals disparity.
RefinedDepth RefineShiftedSinusoids() {
  const auto render_image = [](float disparity_px) {
    GrayImage image(kWidth, kHeight);
    for (int i = 0; i < kWidth * kHeight; ++i) {
      const float x = i % kWidth + disparity_px, y = std::floor(1.0F * i / kWidth);
      image[i] = 128 + 60 * std::sin(0.7F * x + y) + 50 * std::sin(0.5F * x - 0.9F * y);
    }
    return image;
  };
  const View left{kCamera}, right{kCamera, {.translation = {-1 / kCamera.fx, 0, 0}}};
  const std::array sources = {SourceImage{{left, right}, ToQuads(render_image(5.3F)), 1}};
  return RefineDepth(ReferenceImage(render_image(0)), sources, MakeRamp(5, 0, 0), 1);
}

TEST(RefineDepth, RecoversSubpixelDisparity) {
  ForEachSimdTarget([] {
    const RefinedDepth refined = RefineShiftedSinusoids();
    const auto is_accurate = [&](int x, int y) {
      return std::abs(refined.inverse_depth(x, y) - 5.3) < 0.08 && refined.max_ncc(x, y) > 0.97;
    };
    EXPECT_EQ(ComputePixelFraction(kWidth, kHeight, 9, is_accurate), 1);
  });
}

TEST(RefineDepth, ReportsZeroNccOutsideSourceImage) {
  ForEachSimdTarget([] { EXPECT_EQ(RefineShiftedSinusoids().max_ncc(0, 20), 0); });
}

TEST(ComputeSlantSurface, PreservesSlopeAcrossDiscontinuity) {
  MergedDepth depth{MakeRamp(50, 0.25F, 0.75F), {kWidth, kHeight, 255}};
  for (int y = 0; y < kHeight; ++y) {
    for (int x = 40; x < kWidth; ++x) depth.inverse_depth(x, y) += 30;
  }
  const Image<float> surface =
      UpsampleGrid(ComputeSlantSurface(depth, 1), kSlantCellSizePx, kWidth, kHeight);
  EXPECT_NEAR(surface(60, 20) - surface(10, 20), 50 * 0.25, 0.3);
  EXPECT_NEAR(surface(30, 40) - surface(30, 4), 36 * 0.75, 0.5);
}

}  // namespace
}  // namespace relievo

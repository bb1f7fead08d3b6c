#include "relievo/stereo/pair_networks.h"

#include "pipeline/networks/model_file.h"
#include "relievo/core/hash.h"
#include "relievo/pipeline/pair_matching.h"
#include "tests/nn/onnx_encoding.h"
#include "tests/support/files.h"
#include "tests/support/geometry.h"
#include "tests/support/stereo_pair.h"

namespace relievo {
namespace {

using ::testing::HasSubstr;

// A stand-in for a network that follows the contract exactly: block matching with 21x1 windows.
std::vector<Image<float>> MatchByRowWindows(std::span<const TensorView> inputs) {
  const auto width = static_cast<int>(inputs[0].shape[3]),
             height = static_cast<int>(inputs[0].shape[2]);
  EXPECT_EQ(width % 32 + height % 32, 0);
  Image<float> disparity(width, height, 0), min_cost(width, height, INFINITY);
  ParallelFor(height, [&](int y) {
    const float *left = inputs[0].values + y * width, *right = inputs[1].values + y * width;
    std::vector<double> cost_sums(width + 1);
    for (int d = 0; d <= 152; ++d) {
      for (int x = 0; x < width; ++x)
        cost_sums[x + 1] = cost_sums[x] + (x < d ? 255 : std::abs(left[x] - right[x - d]));
      for (int x = 0; x < width; ++x) {
        const double cost = cost_sums[std::min(x + 11, width)] - cost_sums[std::max(x - 10, 0)];
        if (cost >= min_cost(x, y)) continue;
        min_cost(x, y) = static_cast<float>(cost);
        disparity(x, y) = static_cast<float>(d);
      }
    }
  });
  return {disparity, Image<float>(width, height, 1)};
}

// Counts only the pixels whose match is inside the right image.
double ComputeMatchableErrorRatio(const StereoPair& pair, const Image<float>& disparity,
                                  float tolerance_px) {
  double error_count = 0, pixel_count = 0;
  for (size_t i = 0; i < disparity.size(); ++i) {
    const float right_x = static_cast<float>(i % disparity.width()) - pair.true_disparity[i];
    if (!(right_x >= 0 && right_x < static_cast<float>(disparity.width()))) continue;
    ++pixel_count;
    error_count += std::abs(disparity[i] - pair.true_disparity[i]) <= tolerance_px ? 0 : 1;
  }
  return error_count / pixel_count;
}

StereoPair RenderRoomPair(int width, int height) {
  constexpr double kBaselineM = 0.4;
  const SyntheticScene scene({.seed = 3, .is_indoor = true});
  Pose pose = LookAt({0, -6, 2}, {0, 0, 0.6});
  const RenderedView left = RenderView(scene, pose, width, height);
  pose.translation.x() -= kBaselineM;
  return {left.gray_view.image, RenderView(scene, pose, width, height).gray_view.image,
          TransformImage(left.depth, [&](float depth) {
            return static_cast<float>(width * kBaselineM / depth);
          })};
}

Disparities ComputeOnCpu(const StereoPair& pair, const StereoOptions& options) {
  Progress progress;
  return ComputeDisparities(*CreateStereoBackend(DeviceType::kCpu, progress), pair.left, pair.right,
                            options);
}

TEST(SplitTileAxis, CoversEachPixelOnceWithItsMargins) {
  for (uint32_t seed = 0; seed < 2000; ++seed) {
    const auto draw = [&](uint32_t i, int count) -> int {
      return HashUint32(4 * seed + i) % count;
    };
    const int length_px = 1 + draw(0, 5000), leading_px = 32 + 32 * draw(1, 7),
              trailing_px = 32 + 32 * draw(2, 4);
    const int max_size_px = leading_px + trailing_px + 32 + 32 * draw(3, 30);
    int end = 0;
    for (const TileInterval& tile :
         SplitTileAxis(length_px, {max_size_px, leading_px, trailing_px})) {
      ASSERT_TRUE(tile.begin == end && tile.end > end) << seed;
      ASSERT_TRUE(tile.size <= max_size_px && tile.size % 32 == 0 && tile.offset % 32 == 0) << seed;
      ASSERT_LE(tile.offset, std::max(0, tile.begin - leading_px)) << seed;
      ASSERT_GE(tile.offset + tile.size, std::min(length_px, tile.end + trailing_px)) << seed;
      end = tile.end;
    }
    ASSERT_EQ(end, length_px) << seed;
  }
  EXPECT_EQ(SplitIntoNetworkTiles({1242, 376}, kPairNetworkTileLimits).size(), 1U);
}

TEST(MatchPairByNetwork, ShiftsAndScalesToAnyRange) {
  struct Case {
    int background_disparity, foreground_disparity;
    std::optional<int> min_disparity, max_disparity;
    float tolerance_px;
  };
  for (const auto& [background, foreground, min_disparity, max_disparity, tolerance_px] :
       {Case{4, 12, 0, 60, 0}, Case{-90, -82, -100, 0, 0}, Case{200, 208, 180, 260, 0},
        Case{200, 208, 0, 230, 1}, Case{-30, -20, -150, 200, 2}, Case{-30, -22, {}, {}, 0}}) {
    const StereoPair pair = MakeTwoPlanePair(601, 45, background, foreground);
    const Disparities result = MatchPairByNetwork(
        pair.left, pair.right, {min_disparity, max_disparity}, MatchByRowWindows);
    EXPECT_LT(ComputeMatchableErrorRatio(pair, result.disparity, tolerance_px), 0.1)
        << "background disparity " << background << ", tolerance " << tolerance_px;
  }
}

TEST(MatchPairByNetwork, AcceptsOnePixel) {
  const GrayImage image(1, 1, 100);
  EXPECT_EQ(MatchPairByNetwork(image, image, {0, 0}, MatchByRowWindows).disparity[0], 0);
}

TEST(MatchPairByNetwork, TilesExactlyWithinReceptiveField) {
  const StereoPair pair = MakeTwoPlanePair(700, 130, -20, 100);
  const PairOptions options{-40, 110};
  EXPECT_TRUE(MatchPairByNetwork(pair.left, pair.right, options, MatchByRowWindows).disparity ==
              MatchPairByNetwork(pair.left, pair.right, options, MatchByRowWindows,
                                 {{384, 160, 32}, {128, 32, 32}})
                  .disparity);
}

TEST(MatchPairByNetwork, InvalidatesOcclusionsWithoutFilling) {
  const StereoPair pair = MakeTwoPlanePair(240, 32, 4, 24);
  const Disparities result =
      MatchPairByNetwork(pair.left, pair.right,
                         {.max_disparity = 60, .should_fill_occlusions = false}, MatchByRowWindows);
  EXPECT_EQ(result.disparity(30, 16), 4);
  EXPECT_EQ(result.disparity(70, 16), INFINITY);  // The foreground occludes columns 61 to 80.
  EXPECT_EQ(result.disparity(120, 16), 24);
}

TEST(RefineDisparities, PassesFiniteNormalizedInputsAndKeepsInvalidPixels) {
  const GrayImage dark_image(40, 20, 4);
  Disparities disparities{{40, 20, 7}, {40, 20, 51}};
  disparities.disparity(10, 10) = INFINITY;
  const auto add_one = [](std::span<const TensorView> inputs) {
    EXPECT_THAT(std::span(inputs[0].values, 64 * 32), testing::Each(255));
    EXPECT_THAT(std::span(inputs[1].values, 64 * 32), testing::Each(7));
    EXPECT_FLOAT_EQ(inputs[2].values[0], 0.2F);
    return std::vector{Image<float>(64, 32, 8), Image<float>(64, 32, 1)};
  };
  Disparities expected{{40, 20, 8}, {40, 20, 255}};
  expected.disparity(10, 10) = INFINITY;
  expected.confidence(10, 10) = 0;
  const Disparities actual = RefineDisparities(
      dark_image, dark_image, {.should_fill_occlusions = false}, disparities, add_one);
  EXPECT_TRUE(actual.disparity == expected.disparity && actual.confidence == expected.confidence);
}

TEST(ComputeDisparities, RunsUserModelAndReloadsIt) {
  const TempDirectory directory;
  const StereoPair pair{{50, 40, 90}, {50, 40, 70}};
  const StereoOptions options{.matcher = {.max_disparity = 50},
                              .network = PairNetwork::kDispNet,
                              .weights_path = directory / "user.onnx"};
  const auto run_model = [&](const OnnxNode& node) {
    WriteFile(*options.weights_path,
              EncodeOnnxModel(GetPairNetworkSignature(), {node, {"Neg", {"left"}, "confidence"}}));
    return ComputeOnCpu(pair, options).disparity(20, 20);
  };
  EXPECT_THAT(GetErrorMessage([&] { ComputeOnCpu(pair, options); }),
              HasSubstr("user.onnx is not a file"));
  EXPECT_EQ(run_model({"Sub", {"left", "right"}, "disparity"}), 20);
  EXPECT_EQ(run_model({"Add", {"left", "right"}, "disparity"}), 50);  // Clamped to the range.
  EXPECT_EQ(run_model({"Acos", {"left"}, "disparity"}), 0);           // NaN.
}

TEST(ComputeDisparities, RejectsOptionsThatDoNotApply) {
  const auto get_error = [](const StereoOptions& options) {
    return GetErrorMessage([&] { CheckOptions(options); });
  };
  EXPECT_THAT(get_error({.matcher = {.cost = CostKind::kNcc}, .network = PairNetwork::kGcNet}),
              HasSubstr("--cost does not apply"));
  EXPECT_THAT(get_error({.refinement = Refinement::kNone, .weights_path = "user.onnx"}),
              HasSubstr("--weights needs"));
}

// The bounds are the required bad-3 rates on KITTI.
TEST(ShippedModels, DispNetMatchesRenderedPair) {
  const StereoPair pair = RenderRoomPair(300, 200);
  const Disparities result = ComputeOnCpu(pair, {.network = PairNetwork::kDispNet});
  EXPECT_LT(ComputeMatchableErrorRatio(pair, result.disparity, 3), 0.2);
}

TEST(ShippedModels, GcNetMatchesRenderedPair) {
  const StereoPair pair = RenderRoomPair(300, 200);
  const Disparities result = ComputeOnCpu(pair, {.network = PairNetwork::kGcNet});
  EXPECT_LT(ComputeMatchableErrorRatio(pair, result.disparity, 3), 0.1);
}

// The required bad-1 rate on ETH3D is 4.3%, against 4.9% without the refiner.
TEST(ShippedModels, RefinerReducesErrorsAtAnyThreadCount) {
  const StereoPair pair = RenderRoomPair(300, 200);
  const Disparities unrefined = ComputeOnCpu(pair, {.refinement = Refinement::kNone});
  Disparities serial, parallel;
  RunWithThreadCount(1, [&] { serial = ComputeOnCpu(pair, {.refinement = Refinement::kLearned}); });
  RunWithThreadCount(3,
                     [&] { parallel = ComputeOnCpu(pair, {.refinement = Refinement::kLearned}); });
  EXPECT_LT(ComputeMatchableErrorRatio(pair, serial.disparity, 1),
            4.3 / 4.9 * ComputeMatchableErrorRatio(pair, unrefined.disparity, 1));
  EXPECT_TRUE(serial.disparity == parallel.disparity);
}

TEST(ShippedModels, TilingChangesFewDisparities) {
  StereoPair pair = RenderRoomPair(512, 96);
  const PairOptions options{.max_disparity = 100};
  const InferenceFunction network =
      LoadModelFile(FindModelFile("dispnet", {}), GetPairNetworkSignature()).run;
  pair.true_disparity = MatchPairByNetwork(pair.left, pair.right, options, network).disparity;
  TileLimits limits = kPairNetworkTileLimits;
  limits.x.max_size_px = 416;
  const Disparities tiled = MatchPairByNetwork(pair.left, pair.right, options, network, limits);
  EXPECT_LT(ComputeMatchableErrorRatio(pair, tiled.disparity, 0.5F), 0.01);
}

}  // namespace
}  // namespace relievo

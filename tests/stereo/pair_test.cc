#include "relievo/stereo/pair.h"

#include <algorithm>
#include <functional>
#include <map>
#include <print>
#include <string>

#include "relievo/stereo/disparity_conversion.h"
#include "tests/support/geometry.h"
#include "tests/support/stereo_pair.h"

namespace relievo {
namespace {

constexpr int kPairWidth = 400;
constexpr int kPairHeight = 300;
const StereoCalibration kPairCalibration{kPairWidth, (kPairWidth - 1) / 2.0,
                                         (kPairHeight - 1) / 2.0, 0, 0.5};

StereoPair RenderIndoorPair(SceneOptions options, double camera_height_m) {
  options.is_indoor = true;
  const SyntheticScene scene(options);
  Pose cam_from_world = LookAt({0.5, -5.5, camera_height_m}, {0, 0, 0.3});
  const RenderedView left = RenderView(scene, cam_from_world, kPairWidth, kPairHeight);
  cam_from_world.translation.x() -= kPairCalibration.baseline;
  return {left.gray_view.image,
          RenderView(scene, cam_from_world, kPairWidth, kPairHeight).gray_view.image,
          TransformImage(left.depth, [](float depth) {
            return static_cast<float>(kPairCalibration.baseline * kPairWidth / depth);
          })};
}

TEST(MatchPair, EstimatesNegativeDisparityRange) {
  EXPECT_LT(MakeTwoPlanePair(300, 150, -30, -9).ComputeBadPixelRatio({}), 0.03);
}

TEST(MatchPair, AcceptsExplicitNegativeDisparityRange) {
  EXPECT_LT(MakeTwoPlanePair(300, 150, -30, -9)
                .ComputeBadPixelRatio({.min_disparity = -40, .max_disparity = -1}),
            0.03);
}

TEST(MatchPair, EstimatesRangeOfLargeDisparities) {
  EXPECT_LT(MakeTwoPlanePair(1800, 600, 270, 330).ComputeBadPixelRatio({}), 0.04);
}

// In both occlusion tests, left pixel (59, 60) is background that is occluded in the right image.
TEST(MatchPair, InvalidatesOcclusionsIfFillIsDisabled) {
  const StereoPair pair = MakeTwoPlanePair(200, 120, 4, 20);
  const Disparities result =
      MatchPair(pair.left, pair.right, {.max_disparity = 30, .should_fill_occlusions = false});
  EXPECT_EQ(result.disparity(59, 60), INFINITY);
  EXPECT_EQ(result.confidence(59, 60), 0);
}

TEST(MatchPair, FillsOcclusionsFromBackgroundByDefault) {
  const StereoPair pair = MakeTwoPlanePair(200, 120, 4, 20);
  EXPECT_NEAR(MatchPair(pair.left, pair.right, {.max_disparity = 30}).disparity(59, 60), 4, 0.5);
}

TEST(MatchPair, KeepsAccuracyFor12BitDataIn16BitImages) {
  StereoPair pair = RenderIndoorPair({.seed = 1}, 2.5);
  const double full_range_bad_ratio = pair.ComputeBadPixelRatio({.max_disparity = 80});
  for (GrayImage* image : {&pair.left, &pair.right}) {
    *image = TransformImage(*image, [](float intensity) { return intensity / 16; });
  }
  EXPECT_NEAR(pair.ComputeBadPixelRatio({.max_disparity = 80}), full_range_bad_ratio, 0.01);
}

TEST(MatchPair, ReturnsDenseResultForAnyImageSize) {
  for (const auto& [width, height] : {std::pair(1, 1), {2, 70}, {33, 1}, {65, 33}, {97, 2}}) {
    for (const GrayImage& left :
         {MakeRandomTexture(width, height, 1), GrayImage(width, height, 0)}) {
      for (const std::optional<int> max_disparity : {std::optional<int>(), {0}, {INT32_MAX}}) {
        const Disparities result =
            MatchPair(left, MakeRandomTexture(width, height, 2), {.max_disparity = max_disparity});
        ASSERT_EQ(result.disparity.size(), left.size());
        ASSERT_TRUE(std::ranges::all_of(result.disparity,
                                        [](float disparity) { return std::isfinite(disparity); }));
      }
    }
  }
}

TEST(MatchPair, RejectsImageSizeMismatch) {
  EXPECT_THAT(GetErrorMessage(
                  [] { MatchPair(MakeRandomTexture(40, 30, 1), MakeRandomTexture(41, 30, 1)); }),
              testing::HasSubstr("40x30 and 41x30"));
}

TEST(MatchPair, RejectsEmptyDisparityRange) {
  const GrayImage image = MakeRandomTexture(40, 30, 1);
  EXPECT_THAT(
      GetErrorMessage([&] { MatchPair(image, image, {.min_disparity = 9, .max_disparity = 3}); }),
      testing::HasSubstr("from 9 to 3"));
}

TEST(MatchPair, RejectsForestWithFourPaths) {
  const GrayImage image = MakeRandomTexture(40, 30, 1);
  EXPECT_THAT(GetErrorMessage([&] { MatchPair(image, image, {.engine = {.path_count = 4}}); }),
              testing::HasSubstr("classifier needs 8"));
}

TEST(MatchPair, IsDeterministicAcrossThreadCounts) {
  const StereoPair pair = RenderIndoorPair({.seed = 2}, 2.5);
  std::array<Disparities, 2> results;
  for (const int i : {0, 1}) {
    RunWithThreadCount(1 + 4 * i, [&] { results[i] = MatchPair(pair.left, pair.right); });
  }
  EXPECT_TRUE(results[0].disparity == results[1].disparity &&
              results[0].confidence == results[1].confidence);
}

// Returns the normals of `disparity` in the encoding that `IntegrateNormalMap` expects.
ColorImage ComputeNormalMap(const Image<float>& disparity) {
  ColorImage normal_map(kPairWidth, kPairHeight);
  const std::vector<CloudPoint> points =
      TriangulateDisparities({disparity, {kPairWidth, kPairHeight, 0}},
                             ColorImage(kPairWidth, kPairHeight, {}), kPairCalibration);
  std::ranges::transform(points, normal_map.begin(), [](const CloudPoint& point) {
    const auto encode_component = [&](int i) {
      return static_cast<uint8_t>(std::lround((point.normal[i] + 1) * 127.5));
    };
    return Color{encode_component(0), encode_component(1), encode_component(2)};
  });
  return normal_map;
}

// Measures SGM's bad-2.0 percentage on scenes with textureless slanted surfaces, per named prior.
class StereoPriors : public testing::Test {
 protected:
  static constexpr int kSceneCount = 5;

  static StereoPair RenderTexturelessPair(uint32_t seed) {
    return RenderIndoorPair({.seed = seed, .object_count = 4, .textureless_fraction = 1}, 1.5);
  }

  // Adds one scene's term to the mean percentage for `prior_name`.
  void EvaluatePrior(const char* prior_name, const StereoPair& pair, PlanePrior plane_prior,
                     std::function<PriorSurfaces(LabelRange)> make_prior_surfaces = {}) {
    const PairOptions options{.max_disparity = 96,
                              .engine = {.method = MatchingMethod::kSgm},
                              .plane_prior = plane_prior,
                              .make_prior_surfaces = std::move(make_prior_surfaces)};
    bad_percentages[prior_name] += 100 * pair.ComputeBadPixelRatio(options, 2) / kSceneCount;
  }

  void TearDown() override {
    for (const auto& [prior_name, percentage] : bad_percentages) {
      std::println("{:>24}: {:.1f}% of pixels have an error above 2 px", prior_name, percentage);
    }
  }

  std::map<std::string, double> bad_percentages;
};

TEST_F(StereoPriors, ReduceErrorOnTexturelessSlantedSurfaces) {
  for (uint32_t seed = 1; seed <= kSceneCount; ++seed) {
    const StereoPair pair = RenderTexturelessPair(seed);
    EvaluatePrior("none", pair, PlanePrior::kNone);
    EvaluatePrior("planes", pair, PlanePrior::kPlanes);
    EvaluatePrior("planes-3d", pair, PlanePrior::kPlanes3d);
    EvaluatePrior("true surface", pair, PlanePrior::kNone,
                  [&](LabelRange) { return PriorSurfaces{pair.true_disparity}; });
    EvaluatePrior("true normals", pair, PlanePrior::kNone, [&](LabelRange range) {
      return IntegrateNormalMap(ComputeNormalMap(pair.true_disparity), kPairCalibration, range);
    });
  }
  for (const char* prior_name : {"planes", "planes-3d", "true surface", "true normals"}) {
    EXPECT_LT(bad_percentages.at(prior_name), 0.75 * bad_percentages.at("none")) << prior_name;
  }
}

TEST_F(StereoPriors, IncreaseErrorByUnderFivePercentIfIncorrect) {
  for (uint32_t seed = 1; seed <= kSceneCount; ++seed) {
    const StereoPair pair = RenderTexturelessPair(seed);
    EvaluatePrior("none", pair, PlanePrior::kNone);
    const Image<float> unrelated_surface = RenderIndoorPair({.seed = seed + 50}, 4).true_disparity;
    EvaluatePrior("unrelated surface", pair, PlanePrior::kNone,
                  [&](LabelRange) { return PriorSurfaces{unrelated_surface}; });
    Image<float> rotated_surface = pair.true_disparity;
    std::ranges::reverse(rotated_surface);  // Rotates the image by 180 degrees.
    EvaluatePrior("rotated surface", pair, PlanePrior::kNone,
                  [&](LabelRange) { return PriorSurfaces{rotated_surface}; });
  }
  for (const char* prior_name : {"unrelated surface", "rotated surface"}) {
    EXPECT_LT(bad_percentages.at(prior_name), 1.05 * bad_percentages.at("none")) << prior_name;
  }
}

TEST(TriangulateDisparities, MatchesMiddleburyFormula) {
  Disparities disparities{{9, 9, 30}, {9, 9, 77}};
  disparities.disparity(0, 0) = INFINITY;
  const auto points = TriangulateDisparities(
      disparities, ColorImage(9, 9, {1, 2, 3}),
      {.focal_length_px = 100, .cx = 3, .cy = 6, .disparity_offset_px = 20, .baseline = 80});
  ASSERT_EQ(points.size(), 80);
  EXPECT_THAT(points.back().position, testing::Pointwise(testing::FloatEq(), {8.0F, 3.2F, 160.0F}));
  EXPECT_THAT(points.back().normal, testing::ElementsAre(0, 0, -1));
}

}  // namespace
}  // namespace relievo

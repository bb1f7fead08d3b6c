#include <gmock/gmock.h>

#include <Eigen/Geometry>
#include <algorithm>
#include <cmath>
#include <functional>
#include <string_view>

#include "relievo/core/resample.h"
#include "relievo/sfm/targets.h"
#include "relievo/synth/random.h"
#include "tests/support/support.h"

namespace relievo {
namespace {

constexpr double kMaxTargetErrorPx = 0.3;

// Maps coordinates from -1 to 1 to 0 for black, 1 for white, and NaN where the ground shows.
using PanelPattern = std::function<double(double u, double v)>;

PanelPattern CreateBoardPattern(int cell_count) {
  return [=](double u, double v) {
    return (static_cast<int>((u + 1) * cell_count / 2) +
            static_cast<int>((v + 1) * cell_count / 2)) %
           2;
  };
}

PanelPattern CreateCrossPattern(double arm_color, double background_color) {
  return [=](double u, double v) {
    return std::min(std::abs(u), std::abs(v)) < 0.2 ? arm_color : background_color;
  };
}

// Surrounds `bits` with a black border and a white margin.
PanelPattern CreateCodedPattern(std::string_view bits) {
  const auto side = static_cast<int>(std::lround(std::sqrt(bits.size())));
  return [=](double u, double v) {
    const int x = static_cast<int>((u + 1) / 2 * (side + 4)) - 2,
              y = static_cast<int>((v + 1) / 2 * (side + 4)) - 2;
    if (std::min(x, y) >= 0 && std::max(x, y) < side) return bits[y * side + x] - '0';
    return std::min(x, y) < -1 || std::max(x, y) > side ? 1 : 0;
  };
}

struct PanelImage {
  GrayImage pixels;
  Eigen::Vector2d center;
};

// Renders a panel at a random rotation, tilted by 35 degrees, with overexposed white, noise, and
// optionally the edge of a shadow across it.
PanelImage RenderPanel(const PanelPattern& pattern, double width_px, uint32_t seed,
                       bool has_shadow = false) {
  constexpr int kSamplesPerSide = 4;
  SeededRandom random(seed);
  const int size = static_cast<int>(1.5 * width_px) + 64;
  const Eigen::Vector2d center{size / 2.0 + random.SampleUniform(-3, 3),
                               size / 2.0 + random.SampleUniform(-3, 3)};
  const Eigen::Matrix2d panel_from_plane =
      Eigen::Rotation2Dd(random.SampleUniform(0, 6.3)).toRotationMatrix() * 2 / width_px;
  const GrayImage ground = MakeRandomTexture(size, size, seed);
  GrayImage samples(kSamplesPerSide * size, kSamplesPerSide * size);
  for (int y = 0; y < samples.height(); ++y) {
    for (int x = 0; x < samples.width(); ++x) {
      const Eigen::Vector2d offset = Eigen::Vector2d(x + 0.5, y + 0.5) / kSamplesPerSide - center;
      // The focal length is twice the image size.
      const Eigen::Vector2d uv = panel_from_plane * Eigen::Vector2d(offset.x(), offset.y() / 0.82) /
                                 (1 + 0.7 * offset.y() / (2 * size));
      const double color = uv.cwiseAbs().maxCoeff() < 1 ? pattern(uv.x(), uv.y()) : NAN;
      const double gray = std::isnan(color)
                              ? 80 + 0.25 * ground(x / kSamplesPerSide, y / kSamplesPerSide)
                              : 25 + 275 * color;
      samples(x, y) =
          has_shadow && offset.x() + 0.4 * offset.y() > 0.1 * width_px ? gray / 2 : gray;
    }
  }
  GrayImage pixels = Downsample2x(Downsample2x(samples));
  for (float& gray : pixels) gray = std::clamp(gray + 2 * random.SampleNormal(), 0.0, 255.0);
  return {std::move(pixels), center};
}

struct PanelCase {
  std::string_view name;
  PanelPattern pattern;
  double min_width_px;
  TargetKind kind;
  int code = -1;
};

void PrintTo(const PanelCase& panel, std::ostream* stream) { *stream << panel.name; }

class TargetPatterns : public testing::TestWithParam<PanelCase> {
 protected:
  static void ExpectDetected(const PanelImage& image) {
    const std::vector<TargetDetection> targets = DetectTargets(image.pixels);
    ASSERT_FALSE(targets.empty());
    EXPECT_LT((targets[0].pixel - image.center).norm(), kMaxTargetErrorPx);
    EXPECT_EQ(targets[0].kind, GetParam().kind);
    EXPECT_EQ(targets[0].code, GetParam().code);
  }
};

TEST_P(TargetPatterns, LocatesCenterAtEverySize) {
  uint32_t seed = 0;
  for (const double width_px :
       {GetParam().min_width_px, 1.5 * GetParam().min_width_px, 70.0, 300.0}) {
    SCOPED_TRACE(width_px);
    ExpectDetected(RenderPanel(GetParam().pattern, width_px, ++seed));
  }
}

TEST_P(TargetPatterns, LocatesCenterUnderShadowEdge) {
  ExpectDetected(RenderPanel(GetParam().pattern, 50, 5, /*has_shadow=*/true));
}

TEST_P(TargetPatterns, RedetectsOnlyVisibleTarget) {
  const PanelImage image = RenderPanel(GetParam().pattern, 40, 6);
  const TargetPrediction prediction{
      {image.center + Eigen::Vector2d(0.9, -0.7), 17, 0, GetParam().kind}, 2.5};
  const std::optional<TargetDetection> target = RedetectTarget(image.pixels, prediction);
  ASSERT_TRUE(target);
  EXPECT_LT((target->pixel - image.center).norm(), kMaxTargetErrorPx);
  const PanelImage occluded = RenderPanel([](double, double) { return NAN; }, 40, 6);
  EXPECT_FALSE(RedetectTarget(occluded.pixels, prediction));
}

INSTANTIATE_TEST_SUITE_P(
    TargetDetection, TargetPatterns,
    testing::Values(
        PanelCase{"Checker", CreateBoardPattern(2), 10, TargetKind::kChecker},
        PanelCase{"Hourglass", [](double u, double v) { return std::abs(u) > std::abs(v); }, 10,
                  TargetKind::kChecker},
        PanelCase{"OddBoard", CreateBoardPattern(3), 24, TargetKind::kBoard},
        PanelCase{"EvenBoard", CreateBoardPattern(6), 40, TargetKind::kBoard},
        PanelCase{"ClothCross", CreateCrossPattern(1, 0), 13, TargetKind::kCross},
        PanelCase{"DarkCross", CreateCrossPattern(0, 1), 13, TargetKind::kCross},
        PanelCase{"PaintedCross", CreateCrossPattern(1, NAN), 13, TargetKind::kCross},
        PanelCase{"Aruco", CreateCodedPattern("1100010011110010"), 24, TargetKind::kCoded, 7},
        PanelCase{"AprilTag", CreateCodedPattern("010110010100110010100100010111000010"), 30,
                  TargetKind::kCoded, 12}),
    testing::PrintToStringParamName());

TEST(TargetDetection, RanksDistractorsBelowTargets) {
  const auto get_max_saliency = [](const PanelPattern& pattern, double width_px) {
    const std::vector<TargetDetection> targets =
        DetectTargets(RenderPanel(pattern, width_px, 1).pixels);
    return targets.empty() ? 0 : targets[0].saliency;
  };
  const double limit = get_max_saliency(CreateBoardPattern(2), 16) / 2;
  const auto line = [](double u, double) { return std::abs(u) < 0.1 ? 1 : NAN; };
  const auto paving = [](double u, double v) {
    return std::fmod(3 * u + 3, 1) > 0.15 && std::fmod(3 * v + 3, 1) > 0.15;
  };
  EXPECT_LT(get_max_saliency(line, 60), limit);
  EXPECT_LT(get_max_saliency([](double, double) { return 0; }, 30), limit);
  EXPECT_LT(get_max_saliency(paving, 120), limit);
}

TEST(TargetDetection, DoesNotFillCandidatesWithCheckeredFloor) {
  // It has 169 inner corners, more than an image has candidates.
  EXPECT_LT(
      std::ranges::count_if(DetectTargets(RenderPanel(CreateBoardPattern(14), 140, 1).pixels),
                            [](const TargetDetection& target) { return target.saliency > 0.3; }),
      169 / 10);
}

TEST(TargetDetection, FindsNothingInTinyOrUniformImage) {
  for (const int size : {1, 7, 16, 100})
    EXPECT_THAT(DetectTargets(GrayImage(size, size, 128)), testing::IsEmpty());
}

}  // namespace
}  // namespace relievo

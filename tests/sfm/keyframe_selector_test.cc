#include "relievo/sfm/keyframe_selector.h"

#include <gmock/gmock.h>

#include <cmath>
#include <functional>
#include <ranges>
#include <vector>

#include "relievo/synth/scene.h"
#include "tests/support/support.h"

namespace relievo {
namespace {

using testing::AllOf;

TEST(KeyframeSelector, SelectsSharpFramesAtRegularDisplacements) {
  const GrayImage texture = MakeRandomTexture(700, 240, 1);
  std::vector<int> offsets_px;
  std::vector<int> keyframe_indices;
  KeyframeSelector selector([&](int frame_index, const ColorImage& /*frame*/) {
    keyframe_indices.push_back(frame_index);
  });
  // The camera is stationary from frame 50 to frame 150. Only every fourth frame is sharp.
  for (int index = 0; index < 200; ++index) {
    offsets_px.push_back(index < 50 ? 2 * index : index < 150 ? 100 : 2 * index - 200);
    ColorImage frame(320, 240);
    for (int pixel_index = 0; pixel_index < 320 * 240; ++pixel_index) {
      const float* texels = &texture(pixel_index % 320 + offsets_px.back(), pixel_index / 320);
      const auto gray = static_cast<uint8_t>(
          index % 4 == 0 ? texels[1] : (texels[0] + texels[1] + texels[2]) / 3);
      frame[pixel_index] = {gray, gray, gray};
    }
    selector.AddFrame(frame);
  }
  selector.FlushKeyframe();
  EXPECT_GE(keyframe_indices.size(), 7);
  for (size_t i = 1; i + 1 < keyframe_indices.size(); ++i) {
    EXPECT_EQ(keyframe_indices[i] % 4, 0);
    EXPECT_THAT(offsets_px[keyframe_indices[i]] - offsets_px[keyframe_indices[i - 1]],
                AllOf(testing::Ge(12), testing::Le(32)));
  }
}

// Returns the keyframes of a rendered video whose poses are `get_pose(frame_index)`.
std::vector<int> SelectRenderedKeyframes(const Camera& camera, int frame_count,
                                         const std::function<Pose(int)>& get_pose) {
  const SyntheticScene scene({.seed = 11});
  std::vector<int> indices;
  KeyframeSelector selector([&](int index, const ColorImage&) { indices.push_back(index); },
                            camera.model == CameraModel::kEquirectangular);
  for (int index = 0; index < frame_count; ++index)
    selector.AddFrame(scene.Render(camera, get_pose(index)).color_image);
  selector.FlushKeyframe();
  return indices;
}

TEST(KeyframeSelector, SamplesOrbitAtLeastEveryTenDegrees) {
  const std::vector<int> angles_deg = SelectRenderedKeyframes(
      {CameraModel::kPinhole, 240, 180, {400, 400, 120, 90}}, 41, [](int angle_deg) {
        const double angle_rad = angle_deg * M_PI / 180;
        return LookAt({9 * std::cos(angle_rad), 9 * std::sin(angle_rad), 9}, {0, 0, 0});
      });
  EXPECT_THAT(angles_deg.size(), AllOf(testing::Ge(5), testing::Le(14)));
  for (const auto& [first_deg, second_deg] : angles_deg | std::views::pairwise)
    EXPECT_LE(second_deg - first_deg, 10);
}

TEST(KeyframeSelector, SelectsSphericalFramesByTranslationInsteadOfRotation) {
  const Camera camera{CameraModel::kEquirectangular, 480, 240, {480, 240}};
  const auto count_keyframes = [&](double step_m) {
    return SelectRenderedKeyframes(camera, 20,
                                   [&](int index) {
                                     const Eigen::Vector3d center(step_m * index - 1, -3, 2);
                                     const Eigen::Vector3d direction(std::sin(0.03 * index),
                                                                     std::cos(0.03 * index), 0);
                                     return LookAt(center, center + direction);
                                   })
        .size();
  };
  EXPECT_EQ(count_keyframes(0), 1);
  EXPECT_THAT(count_keyframes(0.1), AllOf(testing::Ge(4), testing::Le(15)));
}

// Adds frames of a random texture, each row of which is offset by `get_offset_px(frame_index, y)`.
class ShearedVideo : public testing::Test {
 protected:
  void AddFrames(int frame_count, const std::function<int(int, int)>& get_offset_px) {
    const GrayImage texture = MakeRandomTexture(1200, 240, 2);
    for (int frame_index = 0; frame_index < frame_count; ++frame_index) {
      ColorImage frame(320, 240);
      for (int i = 0; i < 320 * 240; ++i) {
        const int y = i / 320;
        const auto gray = static_cast<uint8_t>(texture(i % 320 + get_offset_px(frame_index, y), y));
        frame[i] = {gray, gray, gray};
      }
      selector.AddFrame(frame);
    }
    selector.FlushKeyframe();
  }

  std::vector<int> keyframe_indices;
  KeyframeSelector selector{
      [this](int frame_index, const ColorImage&) { keyframe_indices.push_back(frame_index); }};
};

TEST_F(ShearedVideo, KeepsEveryFrameIfMotionIsLarge) {
  AddFrames(6, [](int frame_index, int) { return 130 * frame_index; });
  EXPECT_THAT(keyframe_indices, testing::ElementsAre(0, 1, 2, 3, 4, 5));
}

TEST_F(ShearedVideo, SelectsByParallaxIfMostOfImageIsStationary) {
  // A subject in a third of the rows moves by 60 px. At most 2% of the width, 6.4 px, may lie
  // between keyframes.
  AddFrames(61, [](int frame_index, int y) { return y >= 80 && y < 160 ? frame_index : 0; });
  EXPECT_GE(keyframe_indices.size(), 9);
}

TEST_F(ShearedVideo, SubdividesShortPathEvenly) {
  AddFrames(41, [](int frame_index, int) { return frame_index; });
  const std::vector<int> frame_indices = SelectEvenlySpacedFrames(selector.GetFrameRecords(), 5);
  ASSERT_EQ(frame_indices.size(), 5);
  for (int i = 0; i < 5; ++i) EXPECT_NEAR(frame_indices[i], 8 * i + 4, 3);
}

TEST_F(ShearedVideo, DoesNotSubdivideStationaryVideo) {
  AddFrames(20, [](int, int) { return 0; });
  EXPECT_EQ(keyframe_indices.size(), 1);
  EXPECT_EQ(CountDistinctViews(selector.GetFrameRecords()), 0);
}

}  // namespace
}  // namespace relievo

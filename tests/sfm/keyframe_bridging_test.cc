#include "relievo/sfm/keyframe_bridging.h"

#include <gmock/gmock.h>

#include <ranges>

#include "tests/support/support.h"

namespace relievo {
namespace {

// A video of 33 frames, each shifted by an eighth of its width.
class PanningVideo : public testing::Test {
 protected:
  std::set<int> BridgeKeyframes(const std::set<int>& keyframe_indices) {
    std::vector<FrameRecord> frames(33);
    for (int i = 0; i < 33; ++i) frames[i] = {1, 1.0 * i};
    const GrayImage texture = MakeRandomTexture(1600, 240, 3);
    std::set<int> readable_indices = keyframe_indices;
    const auto prepare_frames = [&](const std::set<int>& frame_indices) {
      readable_indices.insert_range(frame_indices);
      ++decode_count;
    };
    const auto read_frame = [&](int frame_index) {
      EXPECT_TRUE(readable_indices.contains(frame_index));
      ColorImage frame(320, 240);
      for (int i = 0; i < 320 * 240; ++i) {
        const auto gray = static_cast<uint8_t>(texture(i % 320 + 40 * frame_index, i / 320));
        frame[i] = {gray, gray, gray};
      }
      return frame;
    };
    return BridgeWeakLinks(frames, keyframe_indices, {prepare_frames, read_frame});
  }

  int decode_count = 0;
};

TEST_F(PanningVideo, KeepsStrongLinksWithoutDecodingAgain) {
  EXPECT_THAT(BridgeKeyframes({0, 2, 4, 6}), testing::ElementsAre(0, 2, 4, 6));
  EXPECT_EQ(decode_count, 0);
}

TEST_F(PanningVideo, BridgesGapUntilEveryThreeKeyframesOverlap) {
  const std::set<int> indices = BridgeKeyframes({0, 2, 4, 20, 22});
  for (const auto& [first, second, third] : indices | std::views::adjacent<3>)
    EXPECT_LT(third - first, 8) << second;
  EXPECT_LE(indices.size(), 12);
  EXPECT_EQ(decode_count, 1);
}

TEST_F(PanningVideo, AddsFrameIfOnlyPairsOverlap) {
  EXPECT_GT(BridgeKeyframes({0, 4, 8}).size(), 3);
}

}  // namespace
}  // namespace relievo

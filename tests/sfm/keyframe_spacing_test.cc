#include "relievo/sfm/keyframe_spacing.h"

#include <gmock/gmock.h>

#include <algorithm>

#include "relievo/synth/random.h"

namespace relievo {
namespace {

TEST(SelectEvenlySpacedFrames, SpacesSharpFramesByMotionInsteadOfTime) {
  // The camera is stationary from frame 40 to frame 140. Only every fourth frame is sharp.
  std::vector<FrameRecord> frames(181);
  for (int i = 0; i < 181; ++i)
    frames[i] = {i % 4 == 0 ? 2.0 : 1.0, 1.0 * std::min(i, 40) + std::max(i - 140, 0)};
  const std::vector<int> indices = SelectEvenlySpacedFrames(frames, 8);
  ASSERT_EQ(indices.size(), 8);
  for (int i = 0; i < 8; ++i) {
    EXPECT_EQ(indices[i] % 4, 0);
    EXPECT_NEAR(frames[indices[i]].path_length, 10 * i + 5, 2.5);
  }
}

TEST(SelectEvenlySpacedFrames, ReturnsRequestedCountForAnyPath) {
  SeededRandom random(1);
  for (int iteration = 0; iteration < 500; ++iteration) {
    std::vector<FrameRecord> frames(random.SampleInt(0, 40));
    double path_length = 0;
    for (FrameRecord& frame : frames) {
      if (random.SampleBernoulli(0.3)) path_length += random.SampleUniform(0, 1);
      frame = {random.SampleUniform(1, 2), path_length};
    }
    const int count = random.SampleInt(0, 50);
    const std::vector<int> indices = SelectEvenlySpacedFrames(frames, count);
    ASSERT_EQ(indices.size(), std::min<size_t>(count, frames.size()));
    ASSERT_EQ(std::ranges::adjacent_find(indices, std::greater_equal()), indices.end());
    ASSERT_THAT(indices, testing::Each(testing::Lt(std::ssize(frames))));
  }
}

}  // namespace
}  // namespace relievo

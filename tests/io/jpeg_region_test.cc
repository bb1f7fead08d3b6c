#include "relievo/io/jpeg_region.h"

#include <gmock/gmock.h>

#include <algorithm>

#include "relievo/io/photo.h"
#include "relievo/synth/random.h"
#include "tests/support/files.h"
#include "tests/support/support.h"

namespace relievo {
namespace {

ColorImage CreateGrayNoiseImage(int width, int height) {
  return TransformImage(MakeRandomTexture(width, height, 3), [](float value) {
    const auto gray = static_cast<uint8_t>(value);
    return Color{gray, gray, gray};
  });
}

TEST(JpegRegion, EqualsCropOfWholeImageAtEachLevel) {
  const TempDirectory directory;
  const Path path = directory / "image.jpg";
  WriteJpeg(path, CreateGrayNoiseImage(333, 217), 90);
  SeededRandom random(1);
  for (int level = 0; level <= kMaxJpegPyramidLevel; ++level) {
    const ColorImage whole = DecodeJpeg(ReadFile(path), level);
    for (int trial = 0; trial < 50; ++trial) {
      const Eigen::Array2i size(whole.width(), whole.height());
      const auto sample_below = [&](int limit) { return random.SampleInt(0, limit - 1); };
      const Eigen::Array2i corner = size.unaryExpr(sample_below);
      const Eigen::Array2i extent =
          trial % 2 == 0 ? Eigen::Array2i(size - corner)
                         : Eigen::Array2i((size - corner).unaryExpr(sample_below) + 1);
      const ColorImage crop =
          ReadJpegRegion(path, level, {corner.matrix(), (corner + extent).matrix()}).value();
      ASSERT_EQ(crop.width(), extent.x());
      ASSERT_EQ(crop.height(), extent.y());
      for (int y = 0; y < crop.height(); ++y) {
        ASSERT_TRUE(
            std::equal(crop.Row(y), crop.Row(y) + crop.width(), &whole(corner.x(), corner.y() + y)))
            << "level " << level << ", trial " << trial << ", row " << y;
      }
    }
  }
}

TEST(JpegRegion, RejectsRegionOutsideLevelAndDeclinesOtherFormats) {
  const TempDirectory directory;
  WriteJpeg(directory / "image.jpg", CreateGrayNoiseImage(33, 17), 90);
  WritePng(directory / "image.png", CreateGrayNoiseImage(33, 17));
  const Eigen::AlignedBox2i region(Eigen::Vector2i(0, 0), Eigen::Vector2i(18, 9));
  EXPECT_THAT(GetErrorMessage([&] { ReadJpegRegion(directory / "image.jpg", 1, region); }),
              testing::HasSubstr("outside the 17x9 pixels of level 1"));
  EXPECT_FALSE(ReadJpegRegion(directory / "image.png", 0, region));
}

}  // namespace
}  // namespace relievo

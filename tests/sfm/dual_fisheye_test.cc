#include "relievo/sfm/dual_fisheye.h"

#include <gtest/gtest.h>

#include <cmath>
#include <functional>

namespace relievo {
namespace {

ColorImage MakeTwoLevelImage(const std::function<bool(int, int)>& is_bright) {
  ColorImage image(400, 200);
  for (int i = 0; i < 400 * 200; ++i)
    image[i] = is_bright(i % 400, i / 400) ? Color{90, 120, 100} : Color{30, 15, 38};
  return image;
}

TEST(IsDualFisheye, DetectsTwoImageCircles) {
  EXPECT_TRUE(IsDualFisheye(
      MakeTwoLevelImage([](int x, int y) { return std::hypot(x % 200 - 100, y - 100) < 102; })));
}

TEST(IsDualFisheye, RejectsOtherDarkBorders) {
  EXPECT_FALSE(IsDualFisheye(MakeTwoLevelImage([](int, int) { return false; })));
  EXPECT_FALSE(IsDualFisheye(MakeTwoLevelImage([](int, int y) { return y > 25 && y < 175; })));
  EXPECT_FALSE(IsDualFisheye(
      MakeTwoLevelImage([](int x, int y) { return std::hypot(x - 200, y - 100) < 150; })));
}

}  // namespace
}  // namespace relievo

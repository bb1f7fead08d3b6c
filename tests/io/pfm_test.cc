#include "relievo/io/pfm.h"

#include "tests/support/files.h"

namespace relievo {
namespace {

TEST(Pfm, ReadsBigEndianRowsBottomUp) {
  const TempDirectory directory;
  WriteTextFile(directory / "a.pfm", std::string_view("Pf\n1 2\n0.5\n\x3f\x80\0\0\x40\0\0\0", 19));
  const Image<float> image = ReadPfm(directory / "a.pfm");
  EXPECT_THAT(std::vector(image.begin(), image.end()), testing::ElementsAre(2, 1));
}

TEST(Pfm, WritesLittleEndianRowsBottomUp) {
  const TempDirectory directory;
  Image<float> image(1, 2);
  image(0, 0) = 2;
  image(0, 1) = 1;
  WritePfm(directory / "a.pfm", image);
  EXPECT_EQ(ReadFile(directory / "a.pfm"),
            std::string_view("Pf\n1 2\n-1\n\0\0\x80\x3f\0\0\0\x40", 18));
}

}  // namespace
}  // namespace relievo

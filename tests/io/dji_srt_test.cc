#include "relievo/io/dji_srt.h"

#include <gmock/gmock.h>

#include "relievo/synth/random.h"
#include "tests/support/files.h"

namespace relievo {
namespace {

constexpr std::string_view kDjiSubtitles =
    "1\r\n00:00:00,000 --> 00:00:00,033\r\n<font size=\"28\">FrameCnt: 1, DiffTime: 33ms\r\n"
    "[iso: 100] [latitude: 0.000000] [longitude: 0.000000] [rel_alt: 0.0 abs_alt: 0.0] "
    "</font>\r\n\r\n"
    "2\r\n00:00:00,033 --> 00:00:00,066\r\n"
    "[latitude: -45.5] [longitude: 9.25] [rel_alt: 40.000 abs_alt: 140.500] </font>\r\n\r\n"
    "3\r\n01:02:03,000 --> 01:02:04,000\r\n"
    "[Latitude : 45.5] [longtitude : -9.25] [altitude: 12.5]\r\n";

GnssTrack ParseSubtitles(std::string_view text) {
  const TempDirectory directory;
  WriteFile(directory / "a.srt", text);
  return ReadDjiSrt(directory / "a.srt");
}

TEST(DjiSrt, ReadsPositionsInBothSpellings) {
  const GnssTrack track = ParseSubtitles(kDjiSubtitles);
  EXPECT_EQ(FindSampleAt(track, 0.05).value().gnss.position, Eigen::Vector3d(9.25, -45.5, 140.5));
  EXPECT_EQ(FindSampleAt(track, 3723.5).value().gnss.position, Eigen::Vector3d(-9.25, 45.5, 12.5));
}

TEST(DjiSrt, HasNoPositionWithoutFixOrSubtitle) {
  const GnssTrack track = ParseSubtitles(kDjiSubtitles);
  for (const double time_s : {0.01, 1.0, 4000.0})
    EXPECT_FALSE(FindSampleAt(track, time_s)) << time_s;
}

TEST(DjiSrt, IgnoresOrdinarySubtitles) {
  EXPECT_THAT(ParseSubtitles("1\n00:00:00,000 --> 00:00:05,000\nThe latitude\n"),
              testing::IsEmpty());
}

TEST(DjiSrt, ReturnsOnlyValidSamplesForCorruptFiles) {
  SeededRandom random(1);
  for (int iteration = 0; iteration < 300; ++iteration) {
    std::string text(kDjiSubtitles);
    const int offset = random.SampleInt(0, static_cast<int>(text.size()) - 1);
    text.replace(offset, iteration % 3 == 0 ? text.size() : 1, iteration % 2 == 0 ? "999" : "");
    for (const GnssSample& sample : ParseSubtitles(text)) {
      EXPECT_LT(sample.start_s, sample.end_s);
      EXPECT_LE(std::abs(sample.gnss.position.x()), 180);
      EXPECT_LE(std::abs(sample.gnss.position.y()), 90);
    }
  }
}

}  // namespace
}  // namespace relievo
